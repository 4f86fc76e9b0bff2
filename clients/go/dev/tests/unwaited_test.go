package tests

import (
	"context"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	ebbstore "ebbstore.example/client"
)

var (
	clicks  = ebbstore.NewReducingState[int64]("clicks", ebbstore.Sum, ebbstore.StateOptions{Time: ebbstore.EventTime, TTL: time.Second})
	tooLate = ebbstore.At(time.UnixMilli(1))
	longKey = strings.Repeat("k", 2000)
)

func openPastTheWatermark(t *testing.T, client *ebbstore.Client) *ebbstore.Store {
	store := open(t, client, clicks)
	must(store.AdvanceWatermark(t.Context(), "", time.UnixMilli(60_000))).in(t)
	return store
}

func ownPastTheWatermark(t *testing.T, client *ebbstore.Client) *ebbstore.Owner {
	openPastTheWatermark(t, client)
	return own(t, client, clicks)
}

func TestFlushReportsEachWriteThatNobodyWaitedForOnce(t *testing.T) {
	ctx, store := t.Context(), openPastTheWatermark(t, sharedClient(t))
	names.Key(longKey).PutAsync(ctx, store, "a")
	names.Key("k").PutAsync(ctx, store, "\xff")
	store.SetTimerAsync(ctx, ebbstore.Timer{})
	for range 3 {
		clicks.Key("k").AddAsync(ctx, store, 1, tooLate)
	}
	err := store.Flush(ctx)
	fails(t, err, ebbstore.ErrTooLarge, ebbstore.ErrCodecFailed, ebbstore.ErrInvalidOperation, ebbstore.ErrLate)
	says(t, err, `3 writes to state "clicks"`)
	succeeds(t, store.Flush(ctx))
}

func TestFlushLeavesOutWhatTheCallerSaw(t *testing.T) {
	ctx, store := t.Context(), openPastTheWatermark(t, sharedClient(t))
	var adds []ebbstore.Lookup[int64]
	for range 3000 {
		adds = append(adds, clicks.Key("k").AddAsync(ctx, store, 1, tooLate))
	}
	must(names.Key(longKey).Put(ctx, store, "a")).fails(t, ebbstore.ErrTooLarge)
	must(names.Key("k").PutAsync(ctx, store, "\xff").Wait(ctx)).fails(t, ebbstore.ErrCodecFailed)
	for range 2 {
		names.Key("k").PutAsync(ctx, store, "a", ebbstore.IfAbsent())
	}
	names.Key(longKey).GetAsync(ctx, store)
	for _, add := range adds {
		found(add.Wait(ctx)).fails(t, errAbsent)
	}

	var writers sync.WaitGroup
	writers.Go(func() {
		for range 2000 {
			names.Key("k").Put(ctx, store, "\xff")
		}
	})
	defer writers.Wait()
	for range 2000 {
		succeeds(t, store.Flush(ctx))
	}
}

func TestAWaitThatGaveUpHasNotSeenTheFailure(t *testing.T) {
	ctx, server := t.Context(), ownServer(t)
	store := open(t, connect(t, server.Addresses[0], patient))
	server.Signal(syscall.SIGSTOP)
	put := names.Key(longKey).PutAsync(ctx, store, "a")
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	must(put.Wait(cancelled)).fails(t, context.Canceled, ebbstore.ErrOutcomeUnknown)
	server.Signal(syscall.SIGCONT)
	fails(t, store.Flush(ctx), ebbstore.ErrTooLarge)
}

func TestCloseReportsWhatIsLeft(t *testing.T) {
	ctx, client := t.Context(), sharedClient(t)
	names.Key(longKey).PutAsync(ctx, open(t, client), "a")
	owner := must(client.Own(ctx, storeName(t)+"-owned", names)).in(t)
	names.Key("k").PutAsync(ctx, owner, "\xff")
	owner.CommitAsync(ctx)
	fails(t, client.Close(), ebbstore.ErrTooLarge, ebbstore.ErrTransactionFailed)
	succeeds(t, client.Close())
}

func TestABatchWithALateWriteIsCommittedAndSaysSo(t *testing.T) {
	ctx, store := t.Context(), openPastTheWatermark(t, sharedClient(t))
	var total ebbstore.Lookup[int64]
	var over *ebbstore.Batch
	err := store.Batch(ctx, func(batch *ebbstore.Batch) error {
		clicks.Key("k").AddAsync(ctx, batch, 1, tooLate)
		total, over = totals.Key("k").AddAsync(ctx, batch, 1), batch
		return nil
	})
	fails(t, err, ebbstore.ErrLate)
	says(t, err, "is committed")
	found(total.Wait(ctx)).is(t, 1)
	succeeds(t, store.Flush(ctx))

	totals.Key("k").AddAsync(ctx, over, 1)
	fails(t, store.Flush(ctx), ebbstore.ErrClosed)
}

func TestACommitReportsALateWriteThatNobodyWaitedFor(t *testing.T) {
	ctx, owner := t.Context(), ownPastTheWatermark(t, sharedClient(t))
	work := func(ctx context.Context) error {
		clicks.Key("k").AddAsync(ctx, owner, 1, tooLate)
		totals.Key("k").AddAsync(ctx, owner, 1)
		return nil
	}
	work(ctx)
	err := owner.Commit(ctx)
	fails(t, err, ebbstore.ErrLate)
	says(t, err, "is committed")
	fails(t, owner.TransactionContext(ctx, work), ebbstore.ErrLate)

	work(ctx)
	succeeds(t, owner.Rollback(ctx))
	found(clicks.Key("k").AddAsync(ctx, owner, 1, tooLate).Wait(ctx)).fails(t, errAbsent)
	found(totals.Key("k").Get(ctx, owner)).is(t, 2)
	succeeds(t, owner.Commit(ctx))
}

func TestACommitThatNobodyWaitedForIsReportedLater(t *testing.T) {
	ctx, owner := t.Context(), ownPastTheWatermark(t, sharedClient(t))
	clicks.Key("k").AddAsync(ctx, owner, 1, tooLate)
	owner.CommitAsync(ctx)
	fails(t, owner.Commit(ctx), ebbstore.ErrLate)

	names.Key(longKey).PutAsync(ctx, owner, "a")
	owner.CommitAsync(ctx)
	succeeds(t, owner.Rollback(ctx))
	names.Key("k").PutAsync(ctx, owner, "\xff")
	fails(t, owner.Commit(ctx), ebbstore.ErrTransactionFailed, ebbstore.ErrTooLarge, ebbstore.ErrCodecFailed)
	succeeds(t, owner.Rollback(ctx))
	succeeds(t, owner.Commit(ctx))

	clicks.Key("k").AddAsync(ctx, owner, 1, tooLate)
	owner.CommitAsync(ctx)
	fails(t, owner.Release(ctx), ebbstore.ErrLate)
}
