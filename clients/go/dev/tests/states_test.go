package tests

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	ebbstore "ebbstore.example/client"
)

func TestGoroutinesEachGetTheirOwnAnswers(t *testing.T) {
	config := patient
	config.MaxPendingBytes = 8 << 10
	ctx, store := t.Context(), open(t, connect(t, shared.Addresses[0], config))
	var lanes sync.WaitGroup
	for lane := range 300 {
		lanes.Go(func() {
			for step := range int64(10) {
				if total, _, err := totals.Key(fmt.Sprint(lane)).Add(ctx, store, int64(lane)); total != int64(lane)*(step+1) || err != nil {
					t.Errorf("lane %d got %d, %v", lane, total, err)
				}
			}
		})
	}
	lanes.Wait()
	equal(t, len(all(totals.Scan(ctx, store, ebbstore.PageSize(7))).in(t)), 300)
	equal(t, len(all(totals.Scan(ctx, store, ebbstore.KeyPrefix("29"))).in(t)), 11)
}

func TestAsyncOperationsKeepTheirOrderAndCloseWaitsForThem(t *testing.T) {
	ctx, client := t.Context(), sharedClient(t)
	stores := []*ebbstore.Store{open(t, client), open(t, client)}
	equal(t, []bool{stores[0].Created(), stores[1].Created()}, []bool{true, false})
	var adds []ebbstore.Lookup[int64]
	for at := range 2000 {
		adds = append(adds, totals.Key("k").AddAsync(ctx, stores[at%2], 1))
	}
	succeeds(t, client.Close())
	for at, add := range adds {
		found(add.Wait(ctx)).is(t, int64(at+1))
	}
	found(totals.Key("k").Add(ctx, stores[0], 1)).fails(t, ebbstore.ErrClosed)
	must(client.Open(ctx, "other")).fails(t, ebbstore.ErrClosed)
}

func TestEmptyAndBinaryDataSurvive(t *testing.T) {
	ctx, store := t.Context(), open(t, sharedClient(t))
	for _, key := range []string{"", "\x00\xff"} {
		must(tags.Key(key).Put(ctx, store, "", nil)).is(t, ebbstore.Stored)
		equal(t, len(found(tags.Key(key).Get(ctx, store, "")).in(t)), 0)
		succeeds(t, tags.Key(key).Expect(ctx, store, "", new([]byte)))
		fails(t, tags.Key(key).Expect(ctx, store, "", nil), ebbstore.ErrExpectationFailed)
		must(tags.Key(key).Between(nil, new("")).Count(ctx, store)).is(t, 0)
		succeeds(t, tags.Key(key).Remove(ctx, store, ""))
		found(tags.Key(key).Get(ctx, store, "")).fails(t, errAbsent)
	}
	buffer := []byte("first")
	put := tags.Key("k").PutAsync(ctx, store, "m", buffer)
	copy(buffer, "later")
	must(put.Wait(ctx)).is(t, ebbstore.Stored)
	found(tags.Key("k").Get(ctx, store, "m")).is(t, []byte("first"))
}

func TestLongRangesComeInPages(t *testing.T) {
	ctx, store := t.Context(), open(t, sharedClient(t))
	list, values := numbers.Key("k"), make([]int, 5000)
	for at := range values {
		values[at] = at
	}
	must(list.Replace(ctx, store, values)).is(t, ebbstore.Stored)
	must(list.Values(ctx, store)).is(t, values)
	must(list.Count(ctx, store)).is(t, 5000)
	must(list.Values(ctx, store, ebbstore.Reverse(), ebbstore.Limit(5), ebbstore.PageSize(2))).is(t, []int{4999, 4998, 4997, 4996, 4995})
	first := must(list.Page(ctx, store, nil, ebbstore.PageSize(3))).in(t)
	equal(t, must(list.Page(ctx, store, first.Next)).in(t).Entries[0].Value, 3)

	var cutShort ebbstore.Future[[]int]
	succeeds(t, store.Batch(ctx, func(batch *ebbstore.Batch) error {
		cutShort = list.ValuesAsync(ctx, batch)
		return nil
	}))
	must(cutShort.Wait(ctx)).fails(t, ebbstore.ErrClosed)
}

func TestBadOperationsFailAlone(t *testing.T) {
	floats := ebbstore.NewValueState("floats", ebbstore.JSON[float64](), forGood)
	ctx, client := t.Context(), sharedClient(t)
	store, name := open(t, client, floats), names.Key("k")
	before := name.PutAsync(ctx, store, "not a number")

	must(name.Put(ctx, store, "\xff")).fails(t, ebbstore.ErrCodecFailed)
	must(floats.Key("k").Put(ctx, store, math.NaN())).fails(t, ebbstore.ErrCodecFailed)
	must(name.Put(ctx, store, strings.Repeat("a", 17<<20))).fails(t, ebbstore.ErrTooLarge)
	must(names.Key(strings.Repeat("k", 2000)).Put(ctx, store, "a")).fails(t, ebbstore.ErrTooLarge)
	for _, option := range []ebbstore.Option{ebbstore.Peek(), ebbstore.TTL(0), ebbstore.TTL(-time.Nanosecond), ebbstore.At(time.Time{})} {
		must(name.Put(ctx, store, "a", option)).fails(t, ebbstore.ErrInvalidOperation)
	}
	found(totals.Key("k").Add(ctx, store, 1, ebbstore.IfAbsent())).fails(t, ebbstore.ErrInvalidOperation)
	all(numbers.Key("k").All(ctx, store, ebbstore.Limit(0))).fails(t, ebbstore.ErrInvalidOperation)
	must(store.AdvanceWatermark(ctx, "\xff", time.Now())).fails(t, ebbstore.ErrInvalidOperation)

	must(before.Wait(ctx)).is(t, ebbstore.Stored)
	found(ebbstore.NewValueState("names", renamed(ebbstore.JSON[int](), ""), forGood).Key("k").Get(ctx, store)).fails(t, ebbstore.ErrCodecFailed)
	found(ebbstore.NewStatsState("names", forGood).Key("k").Get(ctx, store)).fails(t, ebbstore.ErrDescriptorMismatch)
	for _, options := range []ebbstore.StateOptions{{Renew: ebbstore.RenewNever}, {TTL: -time.Second}} {
		must(client.Open(ctx, "bad", ebbstore.NewValueState("s", ebbstore.Bytes(), options))).fails(t, ebbstore.ErrInvalidDescriptor)
	}
}

func TestStatesWithoutAKeyHaveTheMethodsThemselves(t *testing.T) {
	buffered := ebbstore.NewSplitListState("buffered", ebbstore.String(), forGood)
	rules := ebbstore.NewBroadcastState("rules", ebbstore.String(), ebbstore.JSON[int](), forGood)
	ctx, store := t.Context(), open(t, sharedClient(t), buffered, rules)
	must(buffered.Append(ctx, store, "a")).is(t, ebbstore.Stored)
	must(buffered.Values(ctx, store)).is(t, []string{"a"})
	must(rules.Put(ctx, store, "limit", 3)).is(t, ebbstore.Stored)
	found(rules.Get(ctx, store, "limit")).is(t, 3)
	succeeds(t, rules.Clear(ctx, store))
	must(rules.Count(ctx, store)).is(t, 0)
}

func TestABatchIsAllOrNothing(t *testing.T) {
	ctx, store := t.Context(), open(t, sharedClient(t))
	var add ebbstore.Lookup[int64]
	run := func(last func(*ebbstore.Batch) error) error {
		return store.Batch(ctx, func(batch *ebbstore.Batch) error {
			add = totals.Key("k").AddAsync(ctx, batch, 1)
			found(add.Wait(ctx)).fails(t, ebbstore.ErrInvalidOperation)
			return last(batch)
		})
	}
	advance := func(batch *ebbstore.Batch) error { batch.SwapPositionAsync(ctx, "log", 0, 7); return nil }
	totals.Key("k").AddAsync(ctx, store, 10)
	succeeds(t, run(advance))
	found(add.Wait(ctx)).is(t, 11)

	repeat, _ := errors.AsType[*ebbstore.Error](run(advance))
	equal(t, repeat.Metadata, map[string]string{"operation_index": "1", "stored_offset": "7"})
	found(add.Wait(ctx)).fails(t, ebbstore.ErrPositionMismatch)
	fails(t, run(func(batch *ebbstore.Batch) error { names.Key("k").PutAsync(ctx, batch, "\xff"); return nil }), ebbstore.ErrCodecFailed)
	fails(t, run(func(batch *ebbstore.Batch) error {
		for range 9 {
			tags.Key("k").PutAsync(ctx, batch, "m", make([]byte, 2<<20))
		}
		return nil
	}), ebbstore.ErrTooLarge)
	fails(t, run(func(*ebbstore.Batch) error { return errAbsent }), errAbsent)
	found(add.Wait(ctx)).fails(t, ebbstore.ErrClosed)

	found(totals.Key("k").Get(ctx, store)).is(t, 11)
	must(store.Positions(ctx)).is(t, ebbstore.Positions{"log": 7})
}

func TestAWatchTellsOfTimersAndExpiries(t *testing.T) {
	visits := ebbstore.NewValueState("visits", ebbstore.String(), ebbstore.StateOptions{TTL: time.Millisecond, NotifyOnExpiry: true})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	store := open(t, sharedClient(t), visits, ebbstore.ManualClock())
	timer := ebbstore.Timer{Key: "k", Time: time.UnixMilli(1)}
	succeeds(t, store.SetTimer(ctx, timer))
	must(visits.Key("k").Put(ctx, store, "last")).in(t)
	succeeds(t, store.SetClock(ctx, timer.Time))

	var last error
	for last = range store.WatchEvents(ctx) {
		cancel()
	}
	fails(t, last, context.Canceled)
	due := must(store.PollEvents(t.Context(), 0)).in(t).Due
	equal(t, len(due), 2)
	if due[0].Timer == nil {
		slices.Reverse(due)
	}
	equal(t, *due[0].Timer, timer)
	found(visits.Expired(due[1])).is(t, ebbstore.Entry[string]{Value: "last", Timestamp: time.UnixMilli(0), ExpiresAt: timer.Time})
	found(names.Expired(due[1])).fails(t, errAbsent)
	succeeds(t, store.AckEvents(t.Context(), due...))
	equal(t, len(must(store.PollEvents(t.Context(), 0)).in(t).Due), 0)
}

func TestEraseKeyGoesOnUntilNothingIsLeft(t *testing.T) {
	ctx, store := t.Context(), open(t, sharedClient(t))
	for window := range 5000 {
		names.Key("k").PutAsync(ctx, store, "a", ebbstore.Namespace(fmt.Sprint(window)))
	}
	succeeds(t, store.SetTimer(ctx, ebbstore.Timer{Key: "k", Time: time.Now()}))
	must(store.EraseKey(ctx, "k")).is(t, ebbstore.Erased{Entries: 5000, Timers: 1})
	equal(t, len(all(names.Scan(ctx, store)).in(t)), 0)
}
