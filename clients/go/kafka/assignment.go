package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	ebbstore "ebbstore.example/client"
)

const fencedPause = 500 * time.Millisecond

// An assignment is one partition, from when the group gives it to this member until it is let go.
type assignment struct {
	group     *Group
	partition int32
	// ending asks it to commit and let go, and the end of ctx to roll back.
	ending, ctx  context.Context
	end, abandon context.CancelFunc
	// err is final once done is closed.
	done    chan struct{}
	err     error
	release func() error

	// mu guards the rest, since the hooks of a worker that was abandoned may still be running.
	mu         sync.Mutex
	positions  ebbstore.Positions
	isFinished bool
}

func (g *Group) assign(partition int32) *assignment {
	a := &assignment{group: g, partition: partition, done: make(chan struct{})}
	a.ctx, a.abandon = context.WithCancel(g.ctx)
	a.ending, a.end = context.WithCancel(a.ctx)
	a.release = sync.OnceValue(a.letGo)
	go func() {
		defer close(a.done)
		if a.err = a.work(); a.err != nil && a.ending.Err() == nil {
			g.fail(a.err)
		}
	}()
	return a
}

// letGo commits and checkpoints, unless the partition is abandoned. Its error says that the next owner may replay.
func (a *assignment) letGo() error {
	defer a.abandon()
	a.end()
	overdue := time.AfterFunc(a.group.releaseTimeout, a.abandon)
	<-a.done
	isInTime, isAbandoned, err := overdue.Stop(), a.ctx.Err() != nil, a.err
	switch {
	case a.hasFinished():
		return nil
	case err == nil && !isAbandoned:
		a.tell(Released)
		return nil
	case !isInTime:
		err = fmt.Errorf("ebbstore: partition %d was not let go in time, and is rolled back: %w", a.partition, context.DeadlineExceeded)
	case isAbandoned:
		err = nil
	}
	a.tell(Lost)
	return err
}

func (a *assignment) work() error {
	for a.ending.Err() == nil {
		err := a.serve()
		if a.ending.Err() != nil || !errors.Is(err, ebbstore.ErrFenced) {
			return err
		}
		a.group.warn(err)
		// Either this member was thrown out, and will hear so, or one that was has claimed the store after it. Only in
		// the second case may it claim again, and then it must: nobody else will.
		for pause(a.ending, fencedPause) && a.group.offsets.proveMembership(a.ending, a.partition) != nil {
		}
	}
	return nil
}

func (a *assignment) serve() error {
	g := a.group
	worker, err := g.newWorker(a)
	if err != nil {
		return err
	}
	defer context.AfterFunc(a.ending, func() {
		if a.ctx.Err() == nil {
			worker.Stop(a.ctx)
		}
	})()
	if err := g.runWorker(worker, a.ctx); err != nil || a.ending.Err() != nil {
		return err
	}
	a.mu.Lock()
	g.offsets.note(a.partition, a.positions, g.mark)
	a.isFinished = true
	a.mu.Unlock()
	a.tell(Finished)
	return nil
}

func (a *assignment) claimed(ctx context.Context, claim ebbstore.Claim) error {
	a.tell(Claimed)
	return a.committed(ctx, claim.Positions)
}

func (a *assignment) committed(_ context.Context, positions ebbstore.Positions) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.positions = positions; a.ctx.Err() == nil {
		a.group.offsets.note(a.partition, positions, "")
	}
	return nil
}

func (a *assignment) hasFinished() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.isFinished
}

func (a *assignment) tell(change Change) {
	if hook := a.group.onPartition; hook != nil {
		hook(change, a.partition)
	}
}
