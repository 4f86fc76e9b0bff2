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

// mapState is what a [MapState] and a [CounterMapState] have in common.
type mapState[K, V any] struct {
	*state[V, MapEntry[K, V]]
	keyCodec Codec[K]
}

func newMapState[K, V any](descriptor *pb.StateDescriptor, keyCodec Codec[K], options StateOptions, readValue func(storedEntry) (V, error)) mapState[K, V] {
	descriptor.MapKeyCodec = keyCodec.Name
	values := newState(descriptor, options, readValue)
	readEntry := func(stored storedEntry) (MapEntry[K, V], error) {
		key, keyErr := keyCodec.decode(stored.mapKey)
		entry, err := values.readEntry(stored)
		return MapEntry[K, V]{key, entry}, cmp.Or(keyErr, err)
	}
	return mapState[K, V]{&state[V, MapEntry[K, V]]{descriptor, values.address, values.err, readValue, readEntry}, keyCodec}
}

func (s *mapState[K, V]) entriesAt(key string) mapEntries[K, V] {
	at := slot[V, MapEntry[K, V]]{s.state, key}
	return mapEntries[K, V]{at, Range[V, MapEntry[K, V]]{source: at}, &s.keyCodec}
}

// mapEntries is a mapState under one key.
type mapEntries[K, V any] struct {
	slot[V, MapEntry[K, V]]
	Range[V, MapEntry[K, V]]
	keyCodec *Codec[K]
}

// Between gives the entries with *from <= map key < *to, compared as encoded bytes. A nil bound is open.
// A key codec that keeps no order, such as [JSON], takes no bounds.
func (m mapEntries[K, V]) Between(from, to *K) Range[V, MapEntry[K, V]] {
	var set settings
	if m.keyCodec.Unordered && (from != nil || to != nil) {
		set.fail(invalid(ErrInvalidOperation, "the key codec of state %q keeps no order, so it takes no bounds; "+
			"use Int64, Timestamp, String or Bytes for map keys", m.state.Name()))
	}
	lower, upper := encodedOrNil(&set, *m.keyCodec, from), encodedOrNil(&set, *m.keyCodec, to)
	// The range outlives this call, and a codec may have given the caller's own bytes.
	return Range[V, MapEntry[K, V]]{m.slot, slices.Clone(lower), slices.Clone(upper), set.err}
}

func (m mapEntries[K, V]) address(mapKey K, options []Option, allowed optionKind) (settings, []byte) {
	set := gather(options, allowed)
	bytes := encoded(&set, *m.keyCodec, mapKey)
	return set, bytes
}

// Get reads one value. ok is false if it is absent or expired.
func (m mapEntries[K, V]) Get(ctx context.Context, in Session, mapKey K, options ...Option) (value V, ok bool, err error) {
	return m.GetAsync(ctx, in, mapKey, options...).Wait(ctx)
}

// GetAsync starts a Get.
func (m mapEntries[K, V]) GetAsync(ctx context.Context, q Queue, mapKey K, options ...Option) Lookup[V] {
	set, key := m.address(mapKey, options, readOptions)
	return Lookup[V]{m.get(ctx, q, set, key), m.state.readValue}
}

// GetEntry reads one value with its timestamp and deadline.
func (m mapEntries[K, V]) GetEntry(ctx context.Context, in Session, mapKey K, options ...Option) (entry MapEntry[K, V], ok bool, err error) {
	return m.GetEntryAsync(ctx, in, mapKey, options...).Wait(ctx)
}

// GetEntryAsync starts a GetEntry.
func (m mapEntries[K, V]) GetEntryAsync(ctx context.Context, q Queue, mapKey K, options ...Option) Lookup[MapEntry[K, V]] {
	set, key := m.address(mapKey, options, readOptions)
	return Lookup[MapEntry[K, V]]{m.get(ctx, q, set, key), m.state.readEntry}
}

// Remove removes one entry.
func (m mapEntries[K, V]) Remove(ctx context.Context, in Session, mapKey K, options ...Option) error {
	return m.RemoveAsync(ctx, in.awaited(), mapKey, options...).Wait(ctx)
}

// RemoveAsync starts a Remove.
func (m mapEntries[K, V]) RemoveAsync(ctx context.Context, q Queue, mapKey K, options ...Option) Pending {
	set, key := m.address(mapKey, options, keyOptions)
	return Pending{ticket: m.state.address.newGroup(q, actionRemove, &set).entry(m.key, key, nil).submit(ctx, q)}
}
