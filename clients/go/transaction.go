package ebbstore

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
)

var (
	errOutside = invalid(ErrInvalidOperation, "a Transaction is running on this owner. To join it, use the context "+
		"that its function was given. To wait for your turn, use a Transaction of your own")
	errOutlived    = closed("the context belongs to a Transaction that has ended")
	errNested      = invalid(ErrInvalidOperation, "transactions on one owner cannot be nested")
	errManaged     = invalid(ErrInvalidOperation, "a Transaction is running on this owner, and commits or rolls back by itself")
	errUncommitted = invalid(ErrInvalidOperation, "the owner has writes from outside a Transaction: call Commit or Rollback first")
)

// A transaction is what the client knows of the operations since the last commit or rollback.
type transaction struct {
	// unsent is an operation that failed before the server saw it, so it is for the client to refuse the commit.
	unsent atomic.Pointer[Error]
	// hasWork says that a rollback would undo a write or an expectation.
	hasWork atomic.Bool
	// takesAll says that every operation of the owner joins it, whatever its context.
	takesAll bool
	// ended is guarded by the owner's gate.
	ended bool

	mu     sync.Mutex
	writes []*asyncWrite
}

// A transactionKey finds, in a context, the transaction that one owner's Transaction has begun.
type transactionKey struct{ owner *Owner }

// transactionOf gives the transaction that an operation belongs to, and an error if it cannot run now. The gate is held.
func (o *Owner) transactionOf(ctx context.Context) (*transaction, *Error) {
	tx, isManaged := ctx.Value(transactionKey{o}).(*transaction)
	switch {
	case isManaged && tx.ended:
		return tx, errOutlived
	case isManaged:
		return tx, nil
	case o.managed != nil && o.managed.takesAll && !o.managed.ended:
		return o.managed, nil
	case o.managed != nil:
		return o.manual, errOutside
	}
	return o.manual, nil
}

// An ownerQueue starts an owner's operations. With isAsync it follows the writes, since nobody may wait for them.
type ownerQueue struct {
	owner   *Owner
	isAsync bool
}

func (q *ownerQueue) hasClaimed(state *stateAddress) bool { return q.owner.claimed[state] }

func (q *ownerQueue) start(ctx context.Context, g *group) ticket {
	return q.owner.join(ctx, g, q.isAsync)
}

// join starts operations in their transaction.
func (o *Owner) join(ctx context.Context, g *group, isAsync bool) ticket {
	o.gate.RLock()
	defer o.gate.RUnlock()
	tx, refusal := o.transactionOf(ctx)
	isWork := g.action.isWrite() || g.action == actionExpect
	if refusal != nil {
		t := g.refuse(refusal)
		if isWork {
			tx.unsent.CompareAndSwap(nil, refusal)
		}
		// It may have been meant for the running Transaction, which then must not commit without it.
		if isWork && isAsync {
			t = o.failures.follow(t, g)
			o.failures.add(t.write)
		}
		return t
	}
	// A rollback does not undo SetClock.
	if isWork && g.action != actionSetClock {
		tx.hasWork.Store(true)
	}
	t := o.send(ctx, tx, g)
	if isAsync && g.action.isWrite() {
		t = o.late.follow(t, g)
		tx.mu.Lock()
		tx.writes = append(tx.writes, t.write)
		tx.mu.Unlock()
	}
	return t
}

func (o *Owner) send(ctx context.Context, tx *transaction, g *group) ticket {
	t := o.stream.enqueue(ctx, g, func() {})
	if t.refusal != nil {
		tx.unsent.CompareAndSwap(nil, t.refusal)
	}
	t.isDurable = g.action == actionCommit
	return t
}

// exclude waits for the folds and the starts of operations that are under way, and keeps others out until resume.
func (o *Owner) exclude() (resume func()) {
	o.folds.Lock()
	o.gate.Lock()
	return func() {
		o.gate.Unlock()
		o.folds.Unlock()
	}
}

// Commit returns once the transaction is on disk. It fails if any of its operations did, until a Rollback.
// [ErrLate] means that the transaction is committed, without a late write that nobody waited for.
func (o *Owner) Commit(ctx context.Context) error { return o.commitManual(ctx, false).Wait(ctx) }

// CommitAsync starts a Commit. What is started after it belongs to the next transaction, which fails if this one does.
// If nobody waits for it, the next commit, Release or [Client.Close] reports what went wrong.
func (o *Owner) CommitAsync(ctx context.Context) Pending { return o.commitManual(ctx, true) }

func (o *Owner) commitManual(ctx context.Context, isAsync bool) Pending {
	defer o.exclude()()
	t := commitOperation.refuse(o.checkManual(ctx))
	if t.refusal == nil {
		if t = o.commit(ctx, o.manual); t.refusal == nil {
			o.manual = &transaction{}
		}
	}
	if isAsync {
		t = o.failures.track(t, commitOperation)
	}
	return o.pendingCommit(t)
}

// checkManual says why Commit and Rollback cannot be called now. The gate is held.
func (o *Owner) checkManual(ctx context.Context) *Error {
	if o.managed != nil {
		return errManaged
	}
	_, err := o.transactionOf(ctx)
	return err
}

var (
	commitOperation   = newGroup(actionCommit, nil).bare("")
	rollbackOperation = newGroup(actionRollback, nil).bare("")
)

// commit starts a commit, unless the client knows of a failure. Operations are excluded.
func (o *Owner) commit(ctx context.Context, tx *transaction) ticket {
	if !o.stream.isOver() {
		if err := o.knownFailure(tx); err != nil {
			return commitOperation.refuse(err)
		}
	}
	t := o.send(ctx, tx, commitOperation)
	if t.refusal == nil {
		for _, write := range tx.writes {
			write.commit = &t
		}
		o.late.add(tx.writes...)
		tx.writes = nil
	}
	return t
}

// knownFailure gives the error for a commit that the client must refuse. It lasts until a rollback.
func (o *Owner) knownFailure(tx *transaction) *Error {
	if earlier, ok := o.failures.report("").(*Error); ok {
		if own := tx.unsent.Load(); own != nil {
			earlier.Message, earlier.cause = own.Message+"; also, "+earlier.Message, errors.Join(own, earlier.cause)
		}
		tx.unsent.Store(earlier)
	}
	cause := tx.unsent.Load()
	if cause == nil {
		return nil
	}
	message := "an operation failed, so the transaction is not committed and must be rolled back. The failure was: " + cause.Message
	return &Error{Code: codes.Aborted, Reason: ErrTransactionFailed, Message: message, cause: cause}
}

func (o *Owner) pendingCommit(t ticket) Pending {
	return Pending{t, sync.OnceValue(func() error { return o.late.report("the transaction is committed, but ") })}
}

// Rollback undoes the open transaction, and lets the next one begin.
func (o *Owner) Rollback(ctx context.Context) error {
	resume := o.exclude()
	t := ticket{refusal: o.checkManual(ctx)}
	if t.refusal == nil {
		if t = o.send(ctx, o.manual, rollbackOperation); t.refusal == nil {
			o.manual = &transaction{}
		}
	}
	resume()
	return Pending{ticket: t}.Wait(ctx)
}

// Transaction commits after work, and rolls back if work or the commit fails. Concurrent calls take turns.
// [ErrLate] means that the transaction is committed, as for [Owner.Commit].
//
// Every operation on the owner while work runs is part of the transaction, and Commit and Rollback are refused.
func (o *Owner) Transaction(ctx context.Context, work func() error) error {
	return o.manage(ctx, &transaction{takesAll: true}, func(context.Context) error { return work() })
}

// TransactionContext is a [Owner.Transaction] that consists only of the operations that use the context given to
// work, from whichever goroutine. While it runs, the owner refuses all others.
func (o *Owner) TransactionContext(ctx context.Context, work func(ctx context.Context) error) error {
	return o.manage(ctx, &transaction{}, work)
}

func (o *Owner) manage(ctx context.Context, tx *transaction, work func(ctx context.Context) error) error {
	if err := o.takeTurn(ctx); err != nil {
		return err
	}
	defer func() { <-o.turn }()
	if failure := o.begin(tx); failure != nil {
		return failure
	}
	committed := false
	defer func() { o.end(context.WithoutCancel(ctx), tx, committed) }()
	if err := work(context.WithValue(ctx, transactionKey{o}, tx)); err != nil {
		return err
	}
	resume := o.exclude()
	tx.ended = true
	t := o.commit(ctx, tx)
	resume()
	err := o.pendingCommit(t).Wait(ctx)
	committed = err == nil || errors.Is(err, ErrLate)
	return err
}

func (o *Owner) takeTurn(ctx context.Context) *Error {
	inside, _ := ctx.Value(transactionKey{o}).(*transaction)
	for {
		running := o.running()
		if inside != nil && inside == running {
			return errNested
		}
		select {
		case o.turn <- struct{}{}:
			return nil
		case <-ctx.Done():
			return contextError(ctx)
		case <-time.After(o.conn.Timeout):
		}
		// A nested call that was given the outer context looks like any other, and would wait for ever.
		if running != nil && running == o.running() {
			return codeError(codes.DeadlineExceeded, "another Transaction has held the owner for %v, and %s", o.conn.Timeout, errNested.Message)
		}
	}
}

func (o *Owner) running() *transaction {
	o.gate.RLock()
	defer o.gate.RUnlock()
	return o.managed
}

func (o *Owner) begin(tx *transaction) *Error {
	defer o.exclude()()
	if o.manual.hasWork.Load() && !o.stream.isOver() {
		return errUncommitted
	}
	o.managed = tx
	return nil
}

func (o *Owner) end(ctx context.Context, tx *transaction, committed bool) {
	resume := o.exclude()
	tx.ended, o.managed = true, nil
	if committed {
		resume()
		return
	}
	t := o.send(ctx, tx, rollbackOperation)
	resume()
	// If this fails too the owner has ended, and the server rolls back.
	t.wait(ctx)
}
