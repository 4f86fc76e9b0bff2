package ebbstore

import (
	"context"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// A Queue takes operations and runs them in order: a [*Store], an [*Owner] or a [*Batch].
type Queue interface {
	// start starts the operations, unless their err is set. It does not keep the group.
	start(ctx context.Context, g *group) ticket
	// hasClaimed says that the state's declaration was checked, and cannot go stale.
	hasClaimed(state *stateAddress) bool
}

// A Session is a [Queue] whose operations run at once, so that one can wait for them: a [*Store], an [*Owner] or
// a [*ReadOnlyStore].
type Session interface {
	Queue
	// awaited is the queue for a write whose caller waits for the answer at once.
	awaited() Queue
	scan(ctx context.Context, request *pb.ScanRequest) (*pb.ScanResponse, error)
}

// Pending is an operation under way that gives no value.
type Pending struct {
	ticket ticket
	// afterSuccess, if set, gives what there is to report even so.
	afterSuccess func() error
}

// Wait waits for the answer. If ctx ends first, the operation goes on, and one can wait again.
func (p Pending) Wait(ctx context.Context) error {
	_, err := p.ticket.wait(ctx)
	if err == nil && p.afterSuccess != nil {
		return p.afterSuccess()
	}
	return err
}

// A Future is an operation under way that gives a value.
type Future[T any] struct {
	ticket ticket
	read   func(context.Context, result) (T, error)
}

// Wait waits for the answer. If ctx ends first, the operation goes on, and one can wait again.
func (f Future[T]) Wait(ctx context.Context) (value T, err error) {
	result, err := f.ticket.wait(ctx)
	if err != nil {
		return value, err
	}
	return f.read(ctx, result)
}

// A Lookup is an operation under way that may give a value.
type Lookup[T any] struct {
	ticket ticket
	read   func(storedEntry) (T, error)
}

// Wait waits for the answer. ok is false if a get found nothing, or an add was late.
// If ctx ends first, the operation goes on, and one can wait again.
func (l Lookup[T]) Wait(ctx context.Context) (value T, ok bool, err error) {
	result, err := l.ticket.wait(ctx)
	if err != nil {
		return value, false, err
	}
	return lookUp(result, l.read)
}

func lookUp[T any](r result, read func(storedEntry) (T, error)) (value T, ok bool, err error) {
	if r.body != bodyEntry {
		return value, false, nil
	}
	value, err = readEncoded(r.encoded, r.asOfMs, read)
	return value, err == nil, err
}

// An Outcome says whether a write was stored. It is empty beside an error.
type Outcome string

const (
	// Stored means that the write took effect.
	Stored Outcome = "stored"
	// Exists means that [IfAbsent] or [IfNewer] left the entry as it was.
	Exists Outcome = "exists"
	// Late means that the entry would already have expired in event time, or that no window takes it, so nothing changed.
	Late Outcome = "late"
)

func readOutcome(_ context.Context, r result) (Outcome, error) {
	switch r.outcome {
	case pb.Outcome_OUTCOME_EXISTS:
		return Exists, nil
	case pb.Outcome_OUTCOME_LATE:
		return Late, nil
	}
	return Stored, nil
}
