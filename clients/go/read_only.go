package ebbstore

import (
	"cmp"
	"context"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

var errReadOnly = invalid(ErrInvalidOperation, "the store was opened read-only, so it takes only gets, ranges and scans")

// A ReadOnlyStore is a [Session] for reading what another program writes. Its reads are peeks, and it refuses writes.
type ReadOnlyStore struct {
	store *Store
}

// OpenReadOnly creates and changes nothing, and fails if the store or a state is missing. It compares only each
// state's kind, window, scope and codecs, so the declarations need not repeat the writer's TTL.
func (c *Client) OpenReadOnly(ctx context.Context, name string, states ...Declaration) (*ReadOnlyStore, error) {
	readOnly := setting(func(request *pb.OwnRequest) { request.Claim.ReadOnly = true })
	store, err := c.Open(ctx, name, append([]Declaration{readOnly}, states...)...)
	if err != nil {
		return nil, err
	}
	return &ReadOnlyStore{store}, nil
}

// Name is the store's name.
func (s *ReadOnlyStore) Name() string { return s.store.name }

func (s *ReadOnlyStore) hasClaimed(*stateAddress) bool { return false }

func (s *ReadOnlyStore) start(ctx context.Context, g *group) ticket {
	return peeking{s.store}.start(ctx, g)
}

func (s *ReadOnlyStore) awaited() Queue { return peeking{s.store.awaited()} }

func (s *ReadOnlyStore) scan(ctx context.Context, request *pb.ScanRequest) (*pb.ScanResponse, error) {
	return s.store.scan(ctx, request)
}

// peeking marks all but reads as refused. The queue below it reports them, as it does any write that fails.
type peeking struct{ Queue }

func (p peeking) start(ctx context.Context, g *group) ticket {
	if g.action != actionGet && g.action != actionRange {
		g.err = cmp.Or(g.err, errReadOnly)
	}
	return p.Queue.start(ctx, g)
}
