package tests

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"testing"
	"testing/iotest"
	"time"

	ebbstore "ebbstore.example/client"
)

func TestSnapshotsSplitAndMerge(t *testing.T) {
	ctx, client := t.Context(), connect(t, ownServer(t).Addresses[0], patient)
	store, value := open(t, client), make([]byte, 30_000)
	for key := range 40 {
		rand.Read(value)
		tags.Key(fmt.Sprint(key)).PutAsync(ctx, store, "m", value)
	}
	succeeds(t, store.Flush(ctx))
	snapshot := func(name string) *bytes.Buffer {
		var file bytes.Buffer
		succeeds(t, client.Snapshot(ctx, name, &file))
		return &file
	}

	var halves []io.Reader
	for index := range uint32(2) {
		name := fmt.Sprint("half-", index)
		options := ebbstore.RestoreOptions{Partition: &ebbstore.Partition{Index: index, Count: 2, Partitioner: ebbstore.Murmur2}}
		must(client.Restore(ctx, name, snapshot(store.Name()), options)).in(t)
		halves = append(halves, snapshot(name))
	}
	options := ebbstore.RestoreOptions{Positions: ebbstore.Positions{"log": 9}}
	must(client.Restore(ctx, "merged", io.MultiReader(halves...), options)).is(t, ebbstore.Restored{Entries: 40, Positions: options.Positions})
	found(tags.Key("39").Get(ctx, must(client.Open(ctx, "merged", tags)).in(t), "m")).is(t, value)

	must(client.Restore(ctx, "merged", snapshot("merged"), options)).fails(t, ebbstore.ErrStoreExists)
	must(client.Restore(ctx, "cut", io.LimitReader(snapshot("merged"), 500_000), options)).fails(t, ebbstore.ErrCorruptSnapshot)
	must(client.Restore(ctx, "broken", io.MultiReader(snapshot("merged"), iotest.ErrReader(errAbsent)), options)).fails(t, errAbsent)
	fails(t, client.Snapshot(ctx, "broken", io.Discard), ebbstore.ErrStoreNotFound)
}

func TestCheckpoints(t *testing.T) {
	ctx, client := t.Context(), connect(t, ownServer(t, "--checkpoints", "file://"+t.TempDir()).Addresses[0], patient)
	store, checkpoints := open(t, client), client.Checkpoints()
	found(totals.Key("k").Add(ctx, store, 1)).is(t, 1)
	savepoint := must(checkpoints.TakeSavepoint(ctx, store.Name())).in(t)
	var taken []ebbstore.Checkpoint
	for range 2 {
		found(totals.Key("k").Add(ctx, store, 1)).in(t)
		taken = append(taken, must(checkpoints.Take(ctx, store.Name())).in(t))
	}
	must(checkpoints.Verify(ctx, savepoint.CheckpointRef)).is(t, 1)
	equal(t, must(checkpoints.Restore(ctx, "earlier", ebbstore.RestoreOptions{}, savepoint.CheckpointRef)).in(t).Entries, 1)
	found(totals.Key("k").Get(ctx, must(client.Open(ctx, "earlier", totals)).in(t))).is(t, 1)
	equal(t, all(checkpoints.List(ctx, "earlier")).in(t)[0].Sources, []ebbstore.CheckpointRef{savepoint.CheckpointRef})

	pruned := must(checkpoints.Prune(ctx, store.Name(), ebbstore.PruneOptions{Keep: new(uint32(1))})).in(t)
	equal(t, slices.Contains(pruned.IDs, taken[0].ID), true)
	succeeds(t, checkpoints.Delete(ctx, savepoint.CheckpointRef))
	all(checkpoints.List(ctx, store.Name())).is(t, taken[1:])

	kept := must(checkpoints.TakeSavepoint(ctx, store.Name())).in(t)
	purged := must(checkpoints.Purge(ctx, store.Name())).in(t)
	equal(t, purged.IDs, []string{taken[1].ID})
	equal(t, purged.SavepointIDs, []string{kept.ID})
}

func TestAdministration(t *testing.T) {
	options := ebbstore.StateOptions{TTL: time.Second, Renew: ebbstore.RenewNever, Cleanup: ebbstore.Cleanup{DisableBackground: true}}
	peaks := ebbstore.NewReducingState[float64]("peaks", ebbstore.Max, options)
	ctx, client := t.Context(), sharedClient(t)
	store, admin := open(t, client, peaks, ebbstore.ManualClock()), client.Admin()
	name := store.Name()
	found(peaks.Key("k").Add(ctx, store, 0.5)).is(t, 0.5)

	equal(t, must(admin.DescribeServer(ctx)).in(t).MaxKeyBytes, 1600)
	infos := must(admin.DescribeStore(ctx, name)).in(t).States
	info := infos[slices.IndexFunc(infos, func(s ebbstore.StateInfo) bool { return s.Name == "peaks" })]
	equal(t, info, ebbstore.StateInfo{Name: "peaks", Kind: "max", Scope: "keyed", Options: options, Double: true, Entries: 1, SizeBytes: info.SizeBytes})
	entry := ebbstore.Entry[any]{Value: 0.5, Timestamp: time.UnixMilli(0), ExpiresAt: time.UnixMilli(1000)}
	all(admin.DescribeKey(ctx, name, "k")).is(t, []ebbstore.KeyItem{{Entry: &ebbstore.StateEntry{State: "peaks", Entry: entry}}})
	equal(t, slices.Max(must(admin.DescribeSkew(ctx, name, "peaks")).in(t).ShardEntries), 1)

	succeeds(t, store.SetClock(ctx, entry.ExpiresAt))
	must(admin.Sweep(ctx, name)).is(t, 1)
	_, diskBytes, err := admin.Compact(ctx, name)
	must(diskBytes > 0, err).is(t, true)
	must(admin.Verify(ctx, name)).is(t, nil)
	succeeds(t, admin.DropState(ctx, name, "peaks"))
	found(peaks.Key("k").Get(ctx, store)).fails(t, ebbstore.ErrStateNotFound)
	equal(t, slices.Contains(must(admin.ListStores(ctx)).in(t), name), true)
	succeeds(t, admin.DropStore(ctx, name))
	found(totals.Key("k").Add(ctx, store, 1)).fails(t, ebbstore.ErrStoreNotFound)
}
