package tests

import (
	"bytes"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	ebbstore "ebbstore.example/client"
)

func TestAReadOnlyStorePeeksAndWritesNothing(t *testing.T) {
	ctx, client := t.Context(), sharedClient(t)
	seen := ebbstore.NewValueState("seen", ebbstore.String(), forGood)
	must(client.OpenReadOnly(ctx, storeName(t), seen)).fails(t, ebbstore.ErrStoreNotFound)

	renewed := ebbstore.NewValueState("seen", ebbstore.String(), ebbstore.StateOptions{TTL: time.Second, Renew: ebbstore.RenewOnReadAndWrite})
	store := open(t, client, renewed, ebbstore.ManualClock())
	must(renewed.Key("k").Put(ctx, store, "v")).in(t)
	readOnly := must(client.OpenReadOnly(ctx, store.Name(), seen)).in(t)

	succeeds(t, store.SetClock(ctx, time.UnixMilli(999)))
	found(seen.Key("k").Get(ctx, readOnly)).is(t, "v")
	equal(t, len(all(seen.Scan(ctx, readOnly)).in(t)), 1)
	must(seen.Key("k").Put(ctx, readOnly, "w")).fails(t, ebbstore.ErrInvalidOperation)
	must(seen.Key("k").Touch(ctx, readOnly)).fails(t, ebbstore.ErrInvalidOperation)
	seen.Key("k").ClearAsync(ctx, readOnly)
	found(seen.Key("k").Get(ctx, readOnly)).is(t, "v")

	succeeds(t, store.SetClock(ctx, time.UnixMilli(1000)))
	found(seen.Key("k").Get(ctx, readOnly)).fails(t, errAbsent)
	says(t, client.Close(), "read-only")
}

func newReader(t *testing.T, stores []string, clients ...*ebbstore.Client) *ebbstore.Reader {
	return must(ebbstore.NewReader(ebbstore.ReaderOptions{Clients: clients, Stores: stores, Partitioner: ebbstore.Murmur2})).in(t)
}

func TestAReaderFindsEachKeyOnItsServer(t *testing.T) {
	ctx, second := t.Context(), ownServer(t)
	clients := []*ebbstore.Client{sharedClient(t), connect(t, second.Addresses[0], patient)}
	whole, keys := open(t, clients[0]), make([]string, 2500)
	for at := range keys {
		keys[at] = fmt.Sprint("key-", at)
	}
	must(names.PutMany(ctx, whole, keys, keys)).in(t)
	var snapshot bytes.Buffer
	succeeds(t, clients[0].Snapshot(ctx, whole.Name(), &snapshot))
	stores := []string{whole.Name() + "-0", whole.Name() + "-1"}
	for at, client := range clients {
		share := &ebbstore.Partition{Index: uint32(at), Count: 2, Partitioner: ebbstore.Murmur2}
		must(client.Restore(ctx, stores[at], bytes.NewReader(snapshot.Bytes()), ebbstore.RestoreOptions{Partition: share})).in(t)
	}
	reader := newReader(t, stores, clients...)

	answers := must(names.Lookup(ctx, reader, append(keys, "absent"))).in(t)
	for at, key := range keys {
		equal(t, answers[at].Value, key)
	}
	last := answers[len(keys)]
	equal(t, []any{last.Found, last.AsOf.IsZero(), last.Err}, []any{false, false, nil})

	t.Run("names a store that no server holds", func(t *testing.T) {
		_, err := names.Lookup(ctx, newReader(t, stores, clients[0]), keys)
		fails(t, err, ebbstore.ErrStoreNotFound)
		says(t, err, stores[1])
	})

	t.Run("fails only the keys of a server that is down", func(t *testing.T) {
		second.Stop(syscall.SIGKILL)
		first := must(clients[0].OpenReadOnly(ctx, stores[0], names)).in(t)
		_, isInFirst, err := names.GetMany(ctx, first, keys)
		succeeds(t, err)
		answers, err := names.Lookup(ctx, reader, keys)
		fails(t, err, ebbstore.ErrUnavailable)
		says(t, err, stores[1])
		for at, answer := range answers {
			equal(t, []bool{answer.Found, answer.Err == nil}, []bool{isInFirst[at], isInFirst[at]})
		}
		_, err = names.Lookup(ctx, newReader(t, stores, clients[1]), keys[:1])
		fails(t, err, ebbstore.ErrUnavailable)
		says(t, err, stores[1])
	})
}

func TestAReaderBelievesTheCopyThatWasClaimedLast(t *testing.T) {
	ctx := t.Context()
	stale, current := connect(t, ownServer(t).Addresses[0], patient), connect(t, ownServer(t).Addresses[0], patient)
	must(names.Key("k").Put(ctx, open(t, stale), "stale")).in(t)
	owner := own(t, current)
	names.Key("k").PutAsync(ctx, owner, "current")
	succeeds(t, owner.Commit(ctx))
	for _, clients := range [][]*ebbstore.Client{{stale, current}, {current, stale}} {
		answers := must(names.Lookup(ctx, newReader(t, []string{owner.Name()}, clients...), []string{"k"})).in(t)
		equal(t, answers[0].Value, "current")
	}
}

func TestAReaderTakesEachKind(t *testing.T) {
	recent := ebbstore.NewRollingReducingState[int64]("recent", ebbstore.Sum, ebbstore.Rolling{Last: 2 * time.Second, Every: time.Second, Time: ebbstore.EventTime})
	counters := ebbstore.NewCounterMapState[float64]("counters", ebbstore.Int64(), ebbstore.Max, forGood)
	ctx, client, keys := t.Context(), sharedClient(t), []string{"k", "k"}
	store := open(t, client, recent, counters)
	reader := newReader(t, []string{store.Name()}, client)
	recent.Key("k").AddAsync(ctx, store, 1, at(500))
	recent.Key("k").AddAsync(ctx, store, 2, at(1500))
	counters.Key("k").AddAsync(ctx, store, 7, 0.5)
	totals.Key("k").AddAsync(ctx, store, 4)
	store.AdvanceWatermarkAsync(ctx, "", time.UnixMilli(1600))
	succeeds(t, store.Flush(ctx))

	now := must(recent.Lookup(ctx, reader, keys)).in(t)[0]
	equal(t, []any{now.Value, now.AsOf, now.Window}, []any{int64(3), time.UnixMilli(1600), span(0, 2000)})
	later := must(recent.Lookup(ctx, reader, keys, at(2000))).in(t)[0]
	equal(t, []any{later.Value, later.AsOf}, []any{int64(2), time.UnixMilli(2000)})
	entries := must(counters.Lookup(ctx, reader, keys, []int64{7, 8})).in(t)
	equal(t, []any{entries[0].Value, entries[1].Found}, []any{0.5, false})
	equal(t, must(totals.Lookup(ctx, reader, keys)).in(t)[1].Value, 4)

	must(counters.Lookup(ctx, reader, keys, []int64{7})).fails(t, ebbstore.ErrInvalidOperation)
	must(totals.Lookup(ctx, reader, keys, ebbstore.Reverse())).fails(t, ebbstore.ErrInvalidOperation)
	must(ebbstore.NewValueState("totals", ebbstore.String(), forGood).Lookup(ctx, reader, keys)).fails(t, ebbstore.ErrDescriptorMismatch)
	must(ebbstore.NewReader(ebbstore.ReaderOptions{Clients: []*ebbstore.Client{client}, Stores: keys})).fails(t, ebbstore.ErrInvalidOperation)
}

func TestAReaderSplitsAnAnswerThatIsTooLarge(t *testing.T) {
	ctx, client, large := t.Context(), sharedClient(t), strings.Repeat("x", 1_000_000)
	store := open(t, client)
	must(names.Key("k").Put(ctx, store, large)).in(t)
	answers := must(names.Lookup(ctx, newReader(t, []string{store.Name()}, client), strings.Split("kkkkkkkkk", ""))).in(t)
	equal(t, len(answers), 9)
	for _, answer := range answers {
		equal(t, answer.Value == large, true)
	}
}
