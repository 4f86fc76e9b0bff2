package tests

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	ebbstore "ebbstore.example/client"
)

var blobs = ebbstore.NewValueState("blobs", ebbstore.Bytes(), forGood)

func numbered(prefix string, count int) (texts []string) {
	for at := range count {
		texts = append(texts, prefix+strconv.Itoa(at))
	}
	return texts
}

func TestManyKeysKeepTheirOrder(t *testing.T) {
	for name, begin := range map[string]func(*testing.T) ebbstore.Session{
		"store": func(t *testing.T) ebbstore.Session { return open(t, sharedClient(t)) },
		"owner": func(t *testing.T) ebbstore.Session { return own(t, sharedClient(t)) },
	} {
		t.Run(name, func(t *testing.T) {
			ctx, in, keys, values := t.Context(), begin(t), numbered("k", 1000), numbered("v", 1000)
			values[3] = ""
			must(names.PutMany(ctx, in, keys, values)).is(t, slices.Repeat([]ebbstore.Outcome{ebbstore.Stored}, 1000))
			got, present, err := names.GetMany(ctx, in, append([]string{"absent"}, keys...))
			succeeds(t, err)
			equal(t, got, append([]string{""}, values...))
			equal(t, present, append([]bool{false}, slices.Repeat([]bool{true}, 1000)...))

			twice := names.PutManyAsync(ctx, in, []string{"k0", "k0"}, []string{"a", "b"}, ebbstore.IfAbsent(), ebbstore.Namespace("n"))
			must(twice.Wait(ctx)).is(t, []ebbstore.Outcome{ebbstore.Stored, ebbstore.Exists})
			found(names.Key("k0").Get(ctx, in, ebbstore.Namespace("n"))).is(t, "a")
			must(names.PutMany(ctx, in, nil, nil)).is(t, []ebbstore.Outcome{})
		})
	}
}

func TestManyValuesMayExceedAMessage(t *testing.T) {
	ctx, store, keys := t.Context(), open(t, sharedClient(t), blobs), numbered("k", 20)
	var values [][]byte
	for at := range keys {
		values = append(values, bytes.Repeat([]byte{byte(at)}, 1<<20))
	}
	must(blobs.PutMany(ctx, store, keys, values)).in(t)
	got, _, err := blobs.GetMany(ctx, store, keys)
	succeeds(t, err)
	equal(t, slices.EqualFunc(got, values, bytes.Equal), true)
}

func TestManyKeysFailAloneOnAStore(t *testing.T) {
	ctx, store := t.Context(), open(t, sharedClient(t), blobs)
	keys := numbered("k", 6)
	// The codec refuses one, the server another, and the client's own limit a third.
	outcomes, err := names.PutMany(ctx, store, keys, []string{"a", "\xff", "c", strings.Repeat("d", 4<<20), strings.Repeat("e", 16<<20), "f"})
	fails(t, err, ebbstore.ErrCodecFailed)
	says(t, err, "at index 1")
	equal(t, outcomes, []ebbstore.Outcome{ebbstore.Stored, "", ebbstore.Stored, "", "", ebbstore.Stored})
	succeeds(t, store.Flush(ctx))

	must(ebbstore.NewValueState("names", ebbstore.Bytes(), forGood).Key("k2").Put(ctx, store, []byte{0xff})).in(t)
	got, present, err := names.GetMany(ctx, store, keys)
	fails(t, err, ebbstore.ErrCodecFailed)
	says(t, err, "at index 2")
	equal(t, got, []string{"a", "", "", "", "", "f"})
	equal(t, present, []bool{true, false, false, false, false, true})

	must(names.PutMany(ctx, store, keys, []string{"z"})).fails(t, ebbstore.ErrInvalidOperation)
	must(names.PutMany(ctx, store, nil, []string{"z"})).fails(t, ebbstore.ErrInvalidOperation)
	must(names.PutMany(ctx, store, keys, keys, ebbstore.Peek())).fails(t, ebbstore.ErrInvalidOperation)
	found(names.Key("k0").Get(ctx, store)).is(t, "a")
}

func TestManyKeysInABatchAreAllOrNothing(t *testing.T) {
	ctx, store, keys := t.Context(), open(t, sharedClient(t)), numbered("k", 600)
	var gets ebbstore.Lookups[string]
	write := func(values []string) error {
		return store.Batch(ctx, func(batch *ebbstore.Batch) error {
			names.PutManyAsync(ctx, batch, keys, values)
			gets = names.GetManyAsync(ctx, batch, keys)
			return nil
		})
	}
	succeeds(t, write(keys))
	got, _, err := gets.Wait(ctx)
	must(got, err).is(t, keys)
	fails(t, write(append(numbered("v", 599), "\xff")), ebbstore.ErrCodecFailed)
	found(names.Key("k0").Get(ctx, store)).is(t, "k0")
}

func TestOneOfManyPutsFailsTheTransaction(t *testing.T) {
	ctx, owner := t.Context(), own(t, sharedClient(t))
	names.PutManyAsync(ctx, owner, []string{"a", "b"}, []string{"a", "\xff"})
	fails(t, owner.Commit(ctx), ebbstore.ErrTransactionFailed, ebbstore.ErrCodecFailed)
	succeeds(t, owner.Rollback(ctx))
	found(names.Key("a").Get(ctx, owner)).fails(t, errAbsent)
}

func TestManyPutsThatNobodyWaitedForAreEachReported(t *testing.T) {
	recent := ebbstore.NewValueState("recent", ebbstore.String(), ebbstore.StateOptions{TTL: time.Second, Time: ebbstore.EventTime})
	ctx, store, keys := t.Context(), open(t, sharedClient(t), recent), numbered("k", 300)
	must(store.AdvanceWatermark(ctx, "", time.UnixMilli(60_000))).in(t)
	early := ebbstore.At(time.UnixMilli(1))
	seen := recent.PutManyAsync(ctx, store, keys, keys, early)
	// This answer comes after those of the puts, so the next write has them counted before the wait.
	found(names.Key("k").Get(ctx, store)).fails(t, errAbsent)
	recent.PutManyAsync(ctx, store, keys, keys, early)
	must(seen.Wait(ctx)).is(t, slices.Repeat([]ebbstore.Outcome{ebbstore.Late}, 300))
	err := store.Flush(ctx)
	fails(t, err, ebbstore.ErrLate)
	says(t, err, "300 writes")
	succeeds(t, store.Flush(ctx))
}

func TestManyPutsGoOnAfterTheirContextEnds(t *testing.T) {
	server := ownServer(t)
	ctx, store := t.Context(), open(t, connect(t, server.Addresses[0], patient))
	server.Signal(syscall.SIGSTOP)
	keys, values := []string{"a", "b"}, []string{"\xff", "b"}
	puts := names.PutManyAsync(ctx, store, keys, values)
	keys[1], values[1] = "changed", "changed"
	ended, cancel := context.WithCancel(ctx)
	cancel()
	must(puts.Wait(ended)).fails(t, ebbstore.ErrCodecFailed, ebbstore.ErrOutcomeUnknown)
	server.Signal(syscall.SIGCONT)
	outcomes, err := puts.Wait(ctx)
	fails(t, err, ebbstore.ErrCodecFailed)
	equal(t, outcomes, []ebbstore.Outcome{"", ebbstore.Stored})
	found(names.Key("b").Get(ctx, store)).is(t, "b")
}
