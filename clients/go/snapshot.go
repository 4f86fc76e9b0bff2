package ebbstore

import (
	"context"
	"fmt"
	"io"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

const restoreChunkBytes = 256 << 10

// A Partitioner assigns keys to partitions as a Kafka producer does. There is no default, as Kafka's clients differ.
type Partitioner int32

const (
	// Murmur2 is the default of Kafka's Java client.
	Murmur2 = Partitioner(pb.Partitioner_PARTITIONER_MURMUR2)
	// CRC32 is the default of librdkafka.
	CRC32 = Partitioner(pb.Partitioner_PARTITIONER_CRC32)
)

// A Partition is number Index of Count partitions.
type Partition struct {
	Index, Count uint32
	Partitioner  Partitioner
	// SourceCount, unless 0, checks that the sources are this many partitions, in order, under the same partitioner.
	SourceCount uint32
}

// RestoreOptions shape the store that a restore builds.
type RestoreOptions struct {
	// Replace replaces a store of that name, instead of failing with [ErrStoreExists].
	Replace bool
	// Partition keeps only that partition's share.
	Partition *Partition
	// Positions are where the new store resumes. They must not be nil, though they may be empty, to merge or
	// partition sources that have positions.
	Positions Positions
}

// Restored describes the store that a restore built.
type Restored struct {
	Entries   int64
	Positions Positions
}

func (o RestoreOptions) target(store string) *pb.RestoreTarget {
	target := &pb.RestoreTarget{Store: store, Replace: o.Replace}
	if p := o.Partition; p != nil {
		target.Partition = &pb.Partition{Index: p.Index, Count: p.Count, Partitioner: pb.Partitioner(p.Partitioner), SourceCount: p.SourceCount}
	}
	if o.Positions != nil {
		target.Positions = &pb.Positions{}
		for source, offset := range o.Positions {
			target.Positions.Positions = append(target.Positions.Positions, &pb.Position{Source: source, Offset: offset})
		}
	}
	return target
}

// Snapshot writes the store as of one commit to w, while writes go on.
func (c *Client) Snapshot(ctx context.Context, store string, w io.Writer) error {
	var response pb.SnapshotResponse
	for err := range c.conn.download(ctx, "SnapshotService/Snapshot", &pb.SnapshotRequest{Store: store}, &response) {
		if err != nil {
			return err
		}
		if _, err := w.Write(response.Chunk); err != nil {
			return fmt.Errorf("ebbstore: writing the snapshot: %w", err)
		}
	}
	return nil
}

// Restore builds a store from the snapshot in r, or merges several that follow one another ([io.MultiReader]).
// Nothing changes unless all of it arrives intact. Neither ctx nor a refusal interrupts a Read that blocks.
func (c *Client) Restore(ctx context.Context, store string, r io.Reader, options RestoreOptions) (Restored, error) {
	target, err := encodeRequest(&pb.RestoreRequest{Step: &pb.RestoreRequest_Target{Target: options.target(store)}})
	if err != nil {
		return Restored{}, err
	}
	call, failure := c.conn.start(ctx, "SnapshotService/Restore")
	if failure != nil {
		return Restored{}, failure
	}
	defer call.cancel(nil)

	// Only the last step can change anything.
	kind := reads
	chunk := make([]byte, restoreChunkBytes)
	for open := call.send(target); open; {
		size, err := r.Read(chunk)
		if err != nil && err != io.EOF {
			return Restored{}, fmt.Errorf("ebbstore: reading the snapshot: %w", err)
		}
		if size > 0 {
			open = call.SendMsg(&pb.RestoreRequest{Step: &pb.RestoreRequest_Chunk{Chunk: chunk[:size]}}) == nil
		}
		if open && err == io.EOF {
			kind, open = writes, false
			call.SendMsg(&pb.RestoreRequest{Step: &pb.RestoreRequest_Finish{Finish: &pb.Finish{}}})
			call.CloseSend()
		}
	}
	var response pb.RestoreResponse
	if err := call.answer(&response, kind); err != nil {
		return Restored{}, err
	}
	return Restored{response.Entries, positionsOf(response.Positions)}, nil
}
