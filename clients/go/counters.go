package ebbstore

import (
	"context"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// A CounterMapState holds a map of numbers per key, into which the server folds terms.
type CounterMapState[K any, N Number] struct{ mapState[K, N] }

// NewCounterMapState declares a map per key, whose entries are sums, minima or maxima.
func NewCounterMapState[N Number, K any](name string, keyCodec Codec[K], reducer Reducer, options StateOptions) *CounterMapState[K, N] {
	kind := &pb.StateDescriptor_Map{Map: &pb.MapKind{Reducing: reducingKind[N](reducer)}}
	return &CounterMapState[K, N]{newMapState(&pb.StateDescriptor{Name: name, Kind: kind}, keyCodec, options, readNumber[N])}
}

// Key gives the map under a key, which may be any bytes.
func (s *CounterMapState[K, N]) Key(key string) CounterMap[K, N] {
	return CounterMap[K, N]{s.entriesAt(key)}
}

// A CounterMap is a [CounterMapState] under one key.
type CounterMap[K any, N Number] struct{ mapEntries[K, N] }

// Add folds a term into one entry, and gives its new number. stored is false only for a write that is [Late].
func (m CounterMap[K, N]) Add(ctx context.Context, in Session, mapKey K, term N, options ...Option) (result N, stored bool, err error) {
	return m.AddAsync(ctx, in.awaited(), mapKey, term, options...).Wait(ctx)
}

// AddAsync starts an Add.
func (m CounterMap[K, N]) AddAsync(ctx context.Context, q Queue, mapKey K, term N, options ...Option) Lookup[N] {
	set, key := m.address(mapKey, options, writeOptions)
	return Lookup[N]{add(ctx, q, m.slot, set, key, term), m.state.readValue}
}
