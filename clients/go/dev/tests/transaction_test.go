package tests

import (
	"context"
	"testing"
	"time"

	ebbstore "ebbstore.example/client"
)

// pausedTransaction has added 1 to a total, and waits for finish to give it its error.
func pausedTransaction(t *testing.T, owner *ebbstore.Owner) (finish func(error) error) {
	started, verdict, result := make(chan struct{}), make(chan error), make(chan error)
	go func() {
		result <- owner.TransactionContext(t.Context(), func(ctx context.Context) error {
			totals.Key("k").AddAsync(ctx, owner, 1)
			close(started)
			return <-verdict
		})
	}()
	<-started
	return func(err error) error {
		verdict <- err
		return <-result
	}
}

func TestNothingFromOutsideJoinsATransaction(t *testing.T) {
	ctx, owner := t.Context(), own(t, sharedClient(t))
	finish := pausedTransaction(t, owner)
	found(totals.Key("k").Get(ctx, owner)).fails(t, ebbstore.ErrInvalidOperation)
	found(totals.Key("k").Add(ctx, owner, 10)).fails(t, ebbstore.ErrInvalidOperation)
	fails(t, owner.Commit(ctx), ebbstore.ErrInvalidOperation)
	fails(t, owner.Rollback(ctx), ebbstore.ErrInvalidOperation)
	succeeds(t, finish(nil))
	found(totals.Key("k").Get(ctx, owner)).is(t, 1)
}

func TestAWriteFromOutsideIsNotLostWithARollback(t *testing.T) {
	ctx, owner := t.Context(), own(t, sharedClient(t))
	finish := pausedTransaction(t, owner)
	names.Key("k").PutAsync(ctx, owner, "outside")
	fails(t, finish(errAbsent), errAbsent)
	fails(t, owner.Commit(ctx), ebbstore.ErrTransactionFailed, ebbstore.ErrInvalidOperation)
	succeeds(t, owner.Rollback(ctx))
	succeeds(t, owner.Commit(ctx))
}

func TestAWriteWithTheWrongContextFailsTheTransaction(t *testing.T) {
	ctx, owner := t.Context(), own(t, sharedClient(t))
	err := owner.TransactionContext(ctx, func(context.Context) error {
		names.Key("k").PutAsync(ctx, owner, "a")
		return nil
	})
	fails(t, err, ebbstore.ErrTransactionFailed)
	says(t, err, "context")
}

func TestATransactionDoesNotTakeOverUncommittedWrites(t *testing.T) {
	ctx, owner := t.Context(), own(t, sharedClient(t))
	fail := func(context.Context) error { return errAbsent }
	names.Key("k").PutAsync(ctx, owner, "a")
	fails(t, owner.TransactionContext(ctx, fail), ebbstore.ErrInvalidOperation)
	succeeds(t, owner.Commit(ctx))
	found(names.Key("k").Get(ctx, owner)).is(t, "a")
	fails(t, owner.TransactionContext(ctx, fail), errAbsent)
}

func TestAWriteThatOutlivesItsTransactionJoinsNoOther(t *testing.T) {
	ctx, owner := t.Context(), own(t, sharedClient(t))
	var over context.Context
	succeeds(t, owner.TransactionContext(ctx, func(ctx context.Context) error { over = ctx; return nil }))
	finish := pausedTransaction(t, owner)
	found(totals.Key("k").Add(over, owner, 10)).fails(t, ebbstore.ErrClosed)
	succeeds(t, finish(nil))
	found(totals.Key("k").Get(ctx, owner)).is(t, 1)
	totals.Key("k").AddAsync(over, owner, 10)
	fails(t, owner.Release(ctx), ebbstore.ErrClosed)
}

func TestTransactionsNestOnlyAcrossOwners(t *testing.T) {
	ctx, client := t.Context(), sharedClient(t)
	owner, other := own(t, client), must(client.Own(ctx, storeName(t)+"-other", totals)).in(t)
	add := func(ctx context.Context) error {
		totals.Key("k").AddAsync(ctx, owner, 1)
		totals.Key("k").AddAsync(ctx, other, 2)
		return nil
	}
	succeeds(t, owner.TransactionContext(ctx, func(ctx context.Context) error {
		says(t, owner.TransactionContext(ctx, add), "nest")
		fails(t, owner.Commit(ctx), ebbstore.ErrInvalidOperation)
		return other.TransactionContext(ctx, add)
	}))
	found(totals.Key("k").Get(ctx, owner)).is(t, 1)
	found(totals.Key("k").Get(ctx, other)).is(t, 2)
}

func TestNestingWithTheOuterContextEndsAtTheTimeout(t *testing.T) {
	ctx, client := t.Context(), connect(t, shared.Addresses[0], ebbstore.Config{Timeout: 2 * time.Second})
	var owner *ebbstore.Owner
	despiteTimeouts(t, func() (err error) { owner, err = client.Own(ctx, storeName(t)); return })
	says(t, owner.TransactionContext(ctx, func(context.Context) error {
		return owner.TransactionContext(ctx, func(context.Context) error { return nil })
	}), "nest")
}
