package ebbstore

import (
	"cmp"
	"context"
	"fmt"
	"time"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// A Number is what the server can fold. Sums of int64 are exact over all 64 bits.
type Number interface{ int64 | float64 }

// A Reducer says how a reducing state folds its numbers.
type Reducer int32

// The reducers.
const (
	Sum Reducer = iota
	Min
	Max
)

// Stats sums up the terms that were added under one key.
type Stats struct {
	Count               int64
	Sum, Min, Max, Mean float64
	// Variance is the population variance.
	Variance float64
}

// A FoldState holds one result of type T per key, into which the server folds terms of type N.
type FoldState[N Number, T any] struct{ *state[T, Entry[T]] }

// NewReducingState declares a state that holds a sum, a minimum or a maximum per key.
func NewReducingState[N Number](name string, reducer Reducer, options StateOptions) *FoldState[N, N] {
	return &FoldState[N, N]{newState(reducingDescriptor[N](name, reducer), options, readNumber[N])}
}

func reducingDescriptor[N Number](name string, reducer Reducer) *pb.StateDescriptor {
	return &pb.StateDescriptor{Name: name, Kind: &pb.StateDescriptor_Reducing{Reducing: reducingKind[N](reducer)}}
}

func reducingKind[N Number](reducer Reducer) *pb.ReducingKind {
	kind := &pb.ReducingKind{Reducer: toContract[pb.Reducer](reducer), NumberType: pb.NumberType_NUMBER_TYPE_INT64}
	if isDouble[N]() {
		kind.NumberType = pb.NumberType_NUMBER_TYPE_DOUBLE
	}
	return kind
}

// NewStatsState declares a state that holds [Stats] per key.
func NewStatsState(name string, options StateOptions) *FoldState[float64, Stats] {
	return &FoldState[float64, Stats]{newState(statsDescriptor(name), options, readStats)}
}

func statsDescriptor(name string) *pb.StateDescriptor {
	return aggregatingDescriptor(name, &pb.AggregatingKind{Aggregator: &pb.AggregatingKind_Stats{Stats: &pb.StatsAggregator{}}})
}

// NewDecayState declares a state that holds, per key, a sum whose terms halve with each halfLife.
func NewDecayState(name string, halfLife time.Duration, options StateOptions) *FoldState[float64, float64] {
	halfLifeMs, err := durationMs(fmt.Sprintf("the half-life of state %q", name), halfLife, ErrInvalidDescriptor)
	kind := &pb.AggregatingKind{Aggregator: &pb.AggregatingKind_Decay{Decay: &pb.DecayAggregator{HalfLifeMs: halfLifeMs}}}
	s := newState(aggregatingDescriptor(name, kind), options, readNumber[float64])
	s.err = cmp.Or(s.err, err)
	return &FoldState[float64, float64]{s}
}

func aggregatingDescriptor(name string, kind *pb.AggregatingKind) *pb.StateDescriptor {
	return &pb.StateDescriptor{Name: name, Kind: &pb.StateDescriptor_Aggregating{Aggregating: kind}}
}

// Key gives the result under a key, which may be any bytes.
func (s *FoldState[N, T]) Key(key string) Fold[N, T] { return Fold[N, T]{renewableAt(s.state, key)} }

// A Fold is a [FoldState] under one key.
type Fold[N Number, T any] struct{ renewable[T] }

// Add folds a term in, and gives the new result. stored is false only for a write that is [Late].
func (f Fold[N, T]) Add(ctx context.Context, in Session, term N, options ...Option) (result T, stored bool, err error) {
	return f.AddAsync(ctx, in.awaited(), term, options...).Wait(ctx)
}

// AddAsync starts an Add.
func (f Fold[N, T]) AddAsync(ctx context.Context, q Queue, term N, options ...Option) Lookup[T] {
	return Lookup[T]{add(ctx, q, f.slot, gather(options, writeOptions), nil, term), f.state.readValue}
}

// add serves a map of counters, and with a nil mapKey all other folds.
func add[N Number, T, E any](ctx context.Context, q Queue, to slot[T, E], set settings, mapKey []byte, term N) ticket {
	g := to.state.address.newGroup(q, actionAdd, &set)
	if isDouble[N]() {
		return g.addDouble(to.key, mapKey, float64(term)).submit(ctx, q)
	}
	return g.addInt64(to.key, mapKey, int64(term)).submit(ctx, q)
}

func isDouble[N Number]() bool {
	_, ok := any(N(0)).(float64)
	return ok
}

func readNumber[N Number](entry storedEntry) (N, error) {
	if isDouble[N]() {
		return N(entry.double), entry.holds(contentDouble)
	}
	return N(entry.integer), entry.holds(contentInt64)
}

func readStats(entry storedEntry) (Stats, error) {
	return statsOf(entry.stats), entry.holds(contentStats)
}

func statsOf(s *pb.Stats) Stats {
	return Stats{s.GetCount(), s.GetSum(), s.GetMin(), s.GetMax(), s.GetMean(), s.GetVariance()}
}
