package ebbstore

import (
	"context"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// An expiryGuard keeps a shared store's expiry events from being decoded with a codec that a restore has outdated.
// A poll names no state, so the guard has the server check the declaration of each state that the poll reported.
type expiryGuard struct {
	queue Queue
	// declared holds, by name, the declarations with which the store was opened.
	declared map[string]*pb.StateDescriptor
}

func newExpiryGuard(queue Queue, states []*pb.StateDescriptor) *expiryGuard {
	guard := &expiryGuard{queue, map[string]*pb.StateDescriptor{}}
	for _, state := range states {
		guard.declared[state.Name] = declaredOf(state)
	}
	return guard
}

func (g *expiryGuard) check(ctx context.Context, events []Event) error {
	if g == nil {
		return nil
	}
	peeks := map[string]ticket{}
	for _, event := range events {
		if event.Expiry == nil {
			continue
		}
		name := event.Expiry.State
		if _, started := peeks[name]; !started && g.declared[name] != nil {
			peeks[name] = g.queue.start(ctx, peekAt(name, g.declared[name]), nil)
		}
	}
	for _, peek := range peeks {
		if _, err := peek.wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

func peekAt(state string, declared *pb.StateDescriptor) *pb.Operation {
	op := &pb.Operation{State: state, Declared: declared, Peek: true, Action: getOnly}
	if declared.GetList() != nil || declared.GetMap() != nil {
		op.Action = &pb.Operation_Range{Range: &pb.Range{Limit: 1, CountOnly: true}}
	}
	return op
}
