package ebbstore

import (
	"context"
	"iter"
	"time"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// Checkpoints works on the server's repository. Without one, its calls fail with [ErrNoRepository].
type Checkpoints struct{ conn *connection }

// Checkpoints gives the calls on the server's repository.
func (c *Client) Checkpoints() Checkpoints { return Checkpoints{c.conn} }

// A CheckpointRef names a checkpoint. In a restore of one whole store, an empty ID means the newest.
type CheckpointRef struct{ Store, ID string }

// A Checkpoint is a copy of a store in the repository.
type Checkpoint struct {
	CheckpointRef
	Savepoint bool
	CreatedAt time.Time
	// UploadedBytes is what taking it added to the repository, and TotalBytes what restoring it reads.
	UploadedBytes, TotalBytes int64
	Positions                 Positions
	// Current marks the one that a server restores when it takes the store over.
	Current bool
	// Sources and Partition are set on the current checkpoint of a store that was restored from checkpoints.
	Sources   []CheckpointRef
	Partition *Partition
}

func (r CheckpointRef) message() *pb.CheckpointRef {
	return &pb.CheckpointRef{Store: r.Store, Id: r.ID}
}

func checkpointOf(c *pb.Checkpoint) Checkpoint {
	checkpoint := Checkpoint{
		CheckpointRef: CheckpointRef{c.GetStore(), c.GetId()},
		Savepoint:     c.GetSavepoint(),
		CreatedAt:     time.UnixMilli(c.GetCreatedAtMs()),
		UploadedBytes: c.GetUploadedBytes(),
		TotalBytes:    c.GetTotalBytes(),
		Positions:     positionsOf(c.GetPositions()),
		Current:       c.GetCurrent(),
		Sources:       convertAll(c.GetOrigin().GetSources(), func(r *pb.CheckpointRef) CheckpointRef { return CheckpointRef{r.Store, r.Id} }),
	}
	if p := c.GetOrigin().GetPartition(); p != nil {
		checkpoint.Partition = &Partition{p.Index, p.Count, Partitioner(p.Partitioner), p.SourceCount}
	}
	return checkpoint
}

// Take writes a checkpoint now.
func (c Checkpoints) Take(ctx context.Context, store string) (Checkpoint, error) {
	return c.take(ctx, &pb.TakeCheckpointRequest{Store: store})
}

// TakeSavepoint writes a checkpoint that is self-contained, and kept until it is deleted by hand.
func (c Checkpoints) TakeSavepoint(ctx context.Context, store string) (Checkpoint, error) {
	return c.take(ctx, &pb.TakeCheckpointRequest{Store: store, Savepoint: true})
}

func (c Checkpoints) take(ctx context.Context, request *pb.TakeCheckpointRequest) (Checkpoint, error) {
	var response pb.TakeCheckpointResponse
	if err := c.conn.invoke(ctx, "SnapshotService/TakeCheckpoint", writes|slow, request, &response); err != nil {
		return Checkpoint{}, err
	}
	return checkpointOf(response.Checkpoint), nil
}

// List yields a store's checkpoints, oldest first, or for "" those of every store.
func (c Checkpoints) List(ctx context.Context, store string) iter.Seq2[Checkpoint, error] {
	return paged(func(token []byte, _ int) ([]Checkpoint, []byte, error) {
		var page pb.ListCheckpointsResponse
		err := c.conn.invoke(ctx, "SnapshotService/ListCheckpoints", slow, &pb.ListCheckpointsRequest{Store: store, PageToken: token}, &page)
		return convertAll(page.Checkpoints, checkpointOf), page.NextPageToken, err
	})
}

// Restore builds a store from a checkpoint, or merges several.
func (c Checkpoints) Restore(ctx context.Context, store string, options RestoreOptions, sources ...CheckpointRef) (Restored, error) {
	request := &pb.RestoreCheckpointRequest{Target: options.target(store), Sources: convertAll(sources, CheckpointRef.message)}
	var response pb.RestoreCheckpointResponse
	err := c.conn.invoke(ctx, "SnapshotService/RestoreCheckpoint", writes|slow, request, &response)
	return Restored{response.Entries, positionsOf(response.Positions)}, err
}

// Verify reads a checkpoint to its end, and fails as a restore would if it is damaged.
func (c Checkpoints) Verify(ctx context.Context, checkpoint CheckpointRef) (entries int64, err error) {
	var response pb.VerifyCheckpointResponse
	err = c.conn.invoke(ctx, "SnapshotService/VerifyCheckpoint", slow, &pb.VerifyCheckpointRequest{Checkpoint: checkpoint.message()}, &response)
	return response.Entries, err
}

// Delete deletes a checkpoint. It never breaks another.
func (c Checkpoints) Delete(ctx context.Context, checkpoint CheckpointRef) error {
	request := &pb.DeleteCheckpointRequest{Checkpoint: checkpoint.message()}
	return c.conn.invoke(ctx, "SnapshotService/DeleteCheckpoint", writes|slow, request, &pb.DeleteCheckpointResponse{})
}

// PruneOptions say what a prune keeps. A nil field means the server's setting.
type PruneOptions struct {
	Keep   *uint32
	MaxAge *time.Duration
	// DryRun only says what would go.
	DryRun bool
}

// Pruned describes the checkpoints that a prune removed.
type Pruned struct {
	IDs        []string
	FreedBytes int64
}

// Prune applies retention now. It never takes a savepoint, or a store's last checkpoint.
func (c Checkpoints) Prune(ctx context.Context, store string, options PruneOptions) (Pruned, error) {
	request := &pb.PruneCheckpointsRequest{Store: store, DryRun: options.DryRun, Keep: options.Keep}
	if options.MaxAge != nil {
		ms, err := durationMs("MaxAge", *options.MaxAge, ErrInvalidOperation)
		if err != nil {
			return Pruned{}, err
		}
		request.MaxAgeMs = &ms
	}
	var response pb.PruneCheckpointsResponse
	err := c.conn.invoke(ctx, "SnapshotService/PruneCheckpoints", writes|slow, request, &response)
	return Pruned{response.Ids, response.FreedBytes}, err
}

// Purged describes the checkpoints that a purge removed, and names the savepoints that it left.
type Purged struct {
	Pruned
	SavepointIDs []string
}

// Purge gets erased keys out of the repository. It takes a full checkpoint, and deletes all earlier ones but the savepoints.
func (c Checkpoints) Purge(ctx context.Context, store string) (Purged, error) {
	var response pb.PurgeCheckpointsResponse
	err := c.conn.invoke(ctx, "SnapshotService/PurgeCheckpoints", writes|slow, &pb.PurgeCheckpointsRequest{Store: store}, &response)
	return Purged{Pruned{response.Ids, response.FreedBytes}, response.SavepointIds}, err
}
