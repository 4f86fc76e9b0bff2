package ebbstore

import (
	"context"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// A MapState holds a map per key, ordered by the encoded map keys. By default each entry expires alone.
type MapState[K, V any] struct {
	mapState[K, V]
	codec Codec[V]
}

// NewMapState declares a state that holds a map per key.
func NewMapState[K, V any](name string, keyCodec Codec[K], codec Codec[V], options StateOptions) *MapState[K, V] {
	descriptor := &pb.StateDescriptor{Name: name, Codec: codec.Name, Kind: &pb.StateDescriptor_Map{Map: &pb.MapKind{}}}
	return &MapState[K, V]{newMapState(descriptor, keyCodec, options, codec.readValue), codec}
}

// Key gives the map under a key, which may be any bytes.
func (s *MapState[K, V]) Key(key string) Map[K, V] { return Map[K, V]{s.entriesAt(key), &s.codec} }

// A BroadcastState is one map that is the same in all stores. Every new store gets a copy when stores are rescaled.
type BroadcastState[K, V any] struct {
	*state[V, MapEntry[K, V]]
	Map[K, V]
}

// NewBroadcastState declares a map that belongs to the store, and not to a key.
func NewBroadcastState[K, V any](name string, keyCodec Codec[K], codec Codec[V], options StateOptions) *BroadcastState[K, V] {
	s := NewMapState(name, keyCodec, codec, options)
	s.descriptor.Scope = pb.Scope_SCOPE_BROADCAST
	return &BroadcastState[K, V]{s.state, s.Key("")}
}

// A Map is a [MapState] under one key.
type Map[K, V any] struct {
	mapEntries[K, V]
	codec *Codec[V]
}

// Put writes one entry.
func (m Map[K, V]) Put(ctx context.Context, in Session, mapKey K, value V, options ...Option) (Outcome, error) {
	return m.PutAsync(ctx, in.awaited(), mapKey, value, options...).Wait(ctx)
}

// PutAsync starts a Put.
func (m Map[K, V]) PutAsync(ctx context.Context, q Queue, mapKey K, value V, options ...Option) Future[Outcome] {
	set, key := m.address(mapKey, options, putOptions)
	bytes := encoded(&set, *m.codec, value)
	return m.put(ctx, q, set, key, bytes)
}

// Expect fails with [ErrExpectationFailed] unless the entry holds the bytes of *value or, for nil, is absent.
func (m Map[K, V]) Expect(ctx context.Context, in Session, mapKey K, value *V, options ...Option) error {
	return m.ExpectAsync(ctx, in.awaited(), mapKey, value, options...).Wait(ctx)
}

// ExpectAsync starts an Expect.
func (m Map[K, V]) ExpectAsync(ctx context.Context, q Queue, mapKey K, value *V, options ...Option) Pending {
	set, key := m.address(mapKey, options, keyOptions)
	bytes := encodedOrNil(&set, *m.codec, value)
	return m.expect(ctx, q, set, key, bytes)
}
