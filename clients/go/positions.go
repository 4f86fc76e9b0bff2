package ebbstore

import (
	"context"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// Positions holds, by source, the offset at which to resume.
type Positions map[string]int64

func positionsOf(messages []*pb.Position) Positions {
	positions := make(Positions, len(messages))
	for _, position := range messages {
		positions[position.Source] = position.Offset
	}
	return positions
}

// positioned sets positions, which makes sense only together with other writes: in a batch or a transaction.
type positioned struct{ atomic Queue }

// SetPositionAsync records where to resume a source. It fails the batch or the transaction with
// [ErrPositionMismatch] unless the offset moves forward.
func (p positioned) SetPositionAsync(ctx context.Context, source string, offset int64) Pending {
	return p.set(ctx, &pb.SetPosition{Source: source, Offset: offset})
}

// SwapPositionAsync records where to resume a source. It fails the batch or the transaction with
// [ErrPositionMismatch] unless expected is the stored offset (0 if none), which makes a batch safe to send again.
func (p positioned) SwapPositionAsync(ctx context.Context, source string, expected, offset int64) Pending {
	return p.set(ctx, &pb.SetPosition{Source: source, Offset: offset, ExpectedOffset: &expected})
}

func (p positioned) set(ctx context.Context, position *pb.SetPosition) Pending {
	return Pending{ticket: newGroup(actionSetPosition, nil).generated(position).submit(ctx, p.atomic)}
}
