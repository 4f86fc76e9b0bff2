package ebbstore

import (
	"context"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// An eventGuard keeps a shared store's expiries and windows from being decoded with a codec that a restore has outdated.
// A poll names no state, so the guard has the server check the declaration of each state that the poll reported.
type eventGuard struct {
	queue Queue
	// declared holds, by name, the declarations with which the store was opened.
	declared map[string]*stateAddress
}

func newEventGuard(queue Queue, states []*pb.StateDescriptor) *eventGuard {
	guard := &eventGuard{queue, map[string]*stateAddress{}}
	for _, state := range states {
		guard.declared[state.Name] = addressOf(state)
	}
	return guard
}

func (g *eventGuard) check(ctx context.Context, events []Event) error {
	if g == nil {
		return nil
	}
	peeks := map[string]ticket{}
	for _, event := range events {
		var name string
		if event.Expiry != nil {
			name = event.Expiry.State
		} else if event.Window != nil {
			name = event.Window.State
		}
		if _, started := peeks[name]; !started && g.declared[name] != nil {
			peeks[name] = peekAt(g.queue, g.declared[name]).submit(ctx, g.queue)
		}
	}
	for _, peek := range peeks {
		if _, err := peek.wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

func peekAt(q Queue, state *stateAddress) *group {
	peek := settings{given: optionPeek}
	if state.declared.GetList() != nil || state.declared.GetMap() != nil {
		return state.newGroup(q, actionRange, &peek).page("", &pb.Range{Limit: 1, CountOnly: true})
	}
	return state.newGroup(q, actionGet, &peek).bare("")
}
