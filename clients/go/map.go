package ebbstore

import (
	"cmp"
	"context"
	"slices"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// A MapEntry is a map's entry with its times.
type MapEntry[K, V any] struct {
	Key K
	Entry[V]
}

// A MapState holds a map per key, ordered by the encoded map keys. Each entry expires alone.
type MapState[K, V any] struct {
	*state[V, MapEntry[K, V]]
	keyCodec Codec[K]
	codec    Codec[V]
}

// NewMapState declares a state that holds a map per key.
func NewMapState[K, V any](name string, keyCodec Codec[K], codec Codec[V], options StateOptions) *MapState[K, V] {
	kind := &pb.StateDescriptor_Map{Map: &pb.MapKind{}}
	values := newState(&pb.StateDescriptor{Name: name, Codec: codec.Name, MapKeyCodec: keyCodec.Name, Kind: kind}, options, codec.readValue)
	readEntry := func(stored storedEntry) (MapEntry[K, V], error) {
		key, keyErr := keyCodec.decode(stored.mapKey)
		entry, err := values.readEntry(stored)
		return MapEntry[K, V]{key, entry}, cmp.Or(keyErr, err)
	}
	return &MapState[K, V]{&state[V, MapEntry[K, V]]{values.descriptor, values.address, values.err, values.readValue, readEntry}, keyCodec, codec}
}

// Key gives the map under a key, which may be any bytes.
func (s *MapState[K, V]) Key(key string) Map[K, V] {
	at := slot[V, MapEntry[K, V]]{s.state, key}
	return Map[K, V]{at, Range[V, MapEntry[K, V]]{source: at}, s}
}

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
	slot[V, MapEntry[K, V]]
	Range[V, MapEntry[K, V]]
	codecs *MapState[K, V]
}

// Between gives the entries with *from <= map key < *to, compared as encoded bytes. A nil bound is open.
// A key codec that keeps no order, such as [JSON], takes no bounds.
func (m Map[K, V]) Between(from, to *K) Range[V, MapEntry[K, V]] {
	var set settings
	if m.codecs.keyCodec.Unordered && (from != nil || to != nil) {
		set.fail(invalid(ErrInvalidOperation, "the key codec of state %q keeps no order, so it takes no bounds; "+
			"use Int64, Timestamp, String or Bytes for map keys", m.state.Name()))
	}
	lower, upper := encodedOrNil(&set, m.codecs.keyCodec, from), encodedOrNil(&set, m.codecs.keyCodec, to)
	// The range outlives this call, and a codec may have given the caller's own bytes.
	return Range[V, MapEntry[K, V]]{m.slot, slices.Clone(lower), slices.Clone(upper), set.err}
}

func (m Map[K, V]) address(mapKey K, options []Option, allowed optionKind) (settings, []byte) {
	set := gather(options, allowed)
	bytes := encoded(&set, m.codecs.keyCodec, mapKey)
	return set, bytes
}

// Get reads one value. ok is false if it is absent or expired.
func (m Map[K, V]) Get(ctx context.Context, in Session, mapKey K, options ...Option) (value V, ok bool, err error) {
	return m.GetAsync(ctx, in, mapKey, options...).Wait(ctx)
}

// GetAsync starts a Get.
func (m Map[K, V]) GetAsync(ctx context.Context, q Queue, mapKey K, options ...Option) Lookup[V] {
	set, key := m.address(mapKey, options, readOptions)
	return Lookup[V]{m.get(ctx, q, set, key), m.state.readValue}
}

// GetEntry reads one value with its timestamp and deadline.
func (m Map[K, V]) GetEntry(ctx context.Context, in Session, mapKey K, options ...Option) (entry MapEntry[K, V], ok bool, err error) {
	return m.GetEntryAsync(ctx, in, mapKey, options...).Wait(ctx)
}

// GetEntryAsync starts a GetEntry.
func (m Map[K, V]) GetEntryAsync(ctx context.Context, q Queue, mapKey K, options ...Option) Lookup[MapEntry[K, V]] {
	set, key := m.address(mapKey, options, readOptions)
	return Lookup[MapEntry[K, V]]{m.get(ctx, q, set, key), m.state.readEntry}
}

// Put writes one entry.
func (m Map[K, V]) Put(ctx context.Context, in Session, mapKey K, value V, options ...Option) (Outcome, error) {
	return m.PutAsync(ctx, in.awaited(), mapKey, value, options...).Wait(ctx)
}

// PutAsync starts a Put.
func (m Map[K, V]) PutAsync(ctx context.Context, q Queue, mapKey K, value V, options ...Option) Future[Outcome] {
	set, key := m.address(mapKey, options, putOptions)
	bytes := encoded(&set, m.codecs.codec, value)
	return m.put(ctx, q, set, key, bytes)
}

// Remove removes one entry.
func (m Map[K, V]) Remove(ctx context.Context, in Session, mapKey K, options ...Option) error {
	return m.RemoveAsync(ctx, in.awaited(), mapKey, options...).Wait(ctx)
}

// RemoveAsync starts a Remove.
func (m Map[K, V]) RemoveAsync(ctx context.Context, q Queue, mapKey K, options ...Option) Pending {
	set, key := m.address(mapKey, options, keyOptions)
	return Pending{ticket: m.state.address.newGroup(q, actionRemove, &set).entry(m.key, key, nil).submit(ctx, q)}
}

// Expect fails with [ErrExpectationFailed] unless the entry holds the bytes of *value or, for nil, is absent.
func (m Map[K, V]) Expect(ctx context.Context, in Session, mapKey K, value *V, options ...Option) error {
	return m.ExpectAsync(ctx, in.awaited(), mapKey, value, options...).Wait(ctx)
}

// ExpectAsync starts an Expect.
func (m Map[K, V]) ExpectAsync(ctx context.Context, q Queue, mapKey K, value *V, options ...Option) Pending {
	set, key := m.address(mapKey, options, keyOptions)
	bytes := encodedOrNil(&set, m.codecs.codec, value)
	return m.expect(ctx, q, set, key, bytes)
}
