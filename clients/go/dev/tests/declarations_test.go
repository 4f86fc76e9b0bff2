package tests

import (
	"bytes"
	"testing"
	"time"

	ebbstore "ebbstore.example/client"
)

func renamed[T any](codec ebbstore.Codec[T], name string) ebbstore.Codec[T] {
	codec.Name = name
	return codec
}

func TestOnlyRelabelStateChangesTheCodecsOfEntries(t *testing.T) {
	byString := ebbstore.NewMapState("m", ebbstore.String(), ebbstore.String(), forGood)
	byJSON := ebbstore.NewMapState("m", ebbstore.JSON[string](), ebbstore.String(), forGood)
	byName := ebbstore.NewMapState("m", renamed(ebbstore.String(), "name"), ebbstore.String(), forGood)
	ctx, client := t.Context(), sharedClient(t)
	store := open(t, client, byString, ebbstore.NewBroadcastState("b", ebbstore.String(), ebbstore.String(), forGood))
	must(byString.Key("k").Put(ctx, store, "a", "b")).in(t)
	must(client.Open(ctx, store.Name(), byJSON)).fails(t, ebbstore.ErrDescriptorMismatch)
	must(client.Open(ctx, store.Name(), byJSON, ebbstore.Update())).fails(t, ebbstore.ErrDescriptorMismatch)
	must(client.Open(ctx, store.Name(), ebbstore.NewBroadcastState("b", ebbstore.Int64(), ebbstore.String(), forGood))).fails(t, ebbstore.ErrDescriptorMismatch)

	succeeds(t, client.Admin().RelabelState(ctx, store.Name(), "m", ebbstore.CodecNames{MapKeyCodec: new("name")}))
	found(byName.Key("k").Get(ctx, open(t, client, byName), "a")).is(t, "b")
	codecs := map[string][2]string{}
	for _, info := range must(client.Admin().DescribeStore(ctx, store.Name())).in(t).States {
		codecs[info.Name] = [2]string{info.Codec, info.MapKeyCodec}
	}
	equal(t, codecs["m"], [2]string{"string", "name"})
}

func TestAReaderIsRefusedOnceARestoreHasChangedTheCodec(t *testing.T) {
	options := ebbstore.StateOptions{TTL: time.Second, NotifyOnExpiry: true}
	euros := ebbstore.NewValueState("price", ebbstore.JSON[int](), options)
	cents := ebbstore.NewValueState("price", renamed(ebbstore.JSON[int](), "cents"), options)
	history := ebbstore.NewListState("history", ebbstore.JSON[int](), options)
	ctx, client := t.Context(), sharedClient(t)
	reader := open(t, client, euros, history, ebbstore.ManualClock())
	source := must(client.Open(ctx, reader.Name()+"-cents", cents, history, ebbstore.ManualClock())).in(t)
	must(cents.Key("k").Put(ctx, source, 500)).in(t)
	must(history.Key("k").Append(ctx, source, 1)).in(t)
	var file bytes.Buffer
	succeeds(t, client.Snapshot(ctx, source.Name(), &file))
	must(client.Restore(ctx, reader.Name(), &file, ebbstore.RestoreOptions{Replace: true})).in(t)

	found(euros.Key("k").Get(ctx, reader)).fails(t, ebbstore.ErrDescriptorMismatch)
	must(euros.Key("k").Put(ctx, reader, 5)).fails(t, ebbstore.ErrDescriptorMismatch)
	all(euros.Scan(ctx, reader)).fails(t, ebbstore.ErrDescriptorMismatch)
	fails(t, reader.Batch(ctx, func(batch *ebbstore.Batch) error { euros.Key("k").GetAsync(ctx, batch); return nil }), ebbstore.ErrDescriptorMismatch)

	succeeds(t, reader.SetClock(ctx, time.UnixMilli(1000)))
	must(reader.PollEvents(ctx, 0)).fails(t, ebbstore.ErrDescriptorMismatch)
	var poll ebbstore.Future[ebbstore.Events]
	succeeds(t, reader.Batch(ctx, func(batch *ebbstore.Batch) error { poll = batch.PollEventsAsync(ctx, 0); return nil }))
	must(poll.Wait(ctx)).fails(t, ebbstore.ErrDescriptorMismatch)
	equal(t, len(must(open(t, client, cents, history).PollEvents(ctx, 0)).in(t).Due), 2)
}

func TestAnOwnerCannotMisreadAStateThatItDidNotDeclare(t *testing.T) {
	ctx, owner := t.Context(), own(t, sharedClient(t))
	asJSON := ebbstore.NewValueState("names", ebbstore.JSON[int](), forGood)
	must(names.Key("k").Put(ctx, owner, "5")).in(t)
	all(asJSON.Scan(ctx, owner)).fails(t, ebbstore.ErrDescriptorMismatch)
	found(asJSON.Key("k").Get(ctx, owner)).fails(t, ebbstore.ErrDescriptorMismatch)
}

func TestADurationWithoutAUnitIsRefused(t *testing.T) {
	ctx, client := t.Context(), sharedClient(t)
	store := open(t, client)
	for _, err := range []error{
		must(client.Open(ctx, "bad", ebbstore.NewValueState("s", ebbstore.Bytes(), ebbstore.StateOptions{TTL: 3600}))).err,
		must(client.Own(ctx, "bad", ebbstore.NewMapState("s", ebbstore.Bytes(), ebbstore.Bytes(), ebbstore.StateOptions{TTL: 3600}))).err,
		must(client.Open(ctx, "bad", ebbstore.NewDecayState("s", 3600, forGood))).err,
		must(names.Key("k").Put(ctx, store, "a", ebbstore.TTL(3600))).err,
		must(client.Checkpoints().Prune(ctx, store.Name(), ebbstore.PruneOptions{MaxAge: new(time.Duration(3600))})).err,
		must(ebbstore.Connect(shared.Addresses[0], ebbstore.Config{Timeout: 3600})).err,
		must(ebbstore.Connect(shared.Addresses[0], ebbstore.Config{ConnectTimeout: 3600})).err,
	} {
		says(t, err, "3600 * time.Second")
	}
	must(names.Key("k").Put(ctx, store, "a", ebbstore.TTL(time.Millisecond))).is(t, ebbstore.Stored)
}

func TestNoArgumentIsReadAfterItsCall(t *testing.T) {
	blobs := ebbstore.NewMapState("blobs", ebbstore.Bytes(), ebbstore.Bytes(), forGood)
	chunks := ebbstore.NewListState("chunks", ebbstore.Bytes(), forGood)
	inputs := []string{"left"}
	declaration := ebbstore.WatermarkInputs(inputs...)
	inputs[0] = "changed"
	ctx, store := t.Context(), open(t, sharedClient(t), blobs, chunks, declaration)
	must(store.MarkIdle(ctx, "left")).in(t)

	buffer := []byte("a")
	succeeds(t, store.Batch(ctx, func(batch *ebbstore.Batch) error {
		blobs.Key("k").PutAsync(ctx, batch, buffer, buffer)
		chunks.Key("k").AppendAllAsync(ctx, batch, [][]byte{buffer})
		buffer[0] = 'b'
		return nil
	}))
	blobs.Key("k").PutAsync(ctx, store, buffer, buffer)
	options := []ebbstore.Option{ebbstore.PageSize(1)}
	part := blobs.Key("k").Between(nil, &buffer)
	entries := part.All(ctx, store, options...)
	buffer[0], options[0] = 'z', ebbstore.Namespace("other")

	equal(t, len(all(entries).in(t)), 1)
	must(part.Values(ctx, store)).is(t, [][]byte{[]byte("a")})
	found(blobs.Key("k").Get(ctx, store, []byte("b"))).is(t, []byte("b"))
	must(chunks.Key("k").Values(ctx, store)).is(t, [][]byte{[]byte("a")})
}
