package ebbstore

import "context"

// A RollingState folds terms of type N, and gives the result of type T of those that are recent. It makes no events.
type RollingState[N Number, T any] struct{ *state[T, Entry[T]] }

// NewRollingReducingState declares the sum, the minimum or the maximum of each key's recent terms.
func NewRollingReducingState[N Number](name string, reducer Reducer, span Rolling) *RollingState[N, N] {
	return &RollingState[N, N]{newWindowedState(reducingDescriptor[N](name, reducer), span.rolling(), readNumber[N])}
}

// NewRollingStatsState declares the [Stats] of each key's recent terms.
func NewRollingStatsState(name string, span Rolling) *RollingState[float64, Stats] {
	return &RollingState[float64, Stats]{newWindowedState(statsDescriptor(name), span.rolling(), readStats)}
}

// Key gives the result under a key, which may be any bytes.
func (s *RollingState[N, T]) Key(key string) RollingFold[N, T] {
	return RollingFold[N, T]{singleAt(s.state, key)}
}

// A RollingFold is a [RollingState] under one key.
type RollingFold[N Number, T any] struct{ single[T] }

// Add folds a term in, and gives the result that includes it. stored is false only for a write that is [Late].
func (f RollingFold[N, T]) Add(ctx context.Context, in Session, term N, options ...Option) (result T, stored bool, err error) {
	return f.AddAsync(ctx, in.awaited(), term, options...).Wait(ctx)
}

// AddAsync starts an Add.
func (f RollingFold[N, T]) AddAsync(ctx context.Context, q Queue, term N, options ...Option) Lookup[T] {
	return Lookup[T]{add(ctx, q, f.slot, gather(options, writeOptions), nil, term), f.state.readValue}
}
