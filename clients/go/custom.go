package ebbstore

import (
	"cmp"
	"context"
)

// An Aggregator is your own fold of terms into an accumulator of type A, as Flink's AggregateFunction.
type Aggregator[Term, A, T any] struct {
	// Create gives an empty accumulator. If it is nil, that is A's zero value.
	Create func() A
	Add    func(accumulator A, term Term) A
	Result func(accumulator A) T
}

// A CustomState holds one accumulator per key, which the client folds by a read and a write. Only a transaction
// keeps those together, so adding needs an [Owner].
type CustomState[Term, A, T any] struct {
	*state[T, Entry[T]]
	accumulators *ValueState[A]
	fold         func(accumulator A, found bool, term Term) A
	result       func(A) T
}

// NewCustomAggregatingState declares a state that your aggregator folds.
func NewCustomAggregatingState[Term, A, T any](name string, codec Codec[A], aggregator Aggregator[Term, A, T], options StateOptions) *CustomState[Term, A, T] {
	fold := func(accumulator A, found bool, term Term) A {
		if !found && aggregator.Create != nil {
			accumulator = aggregator.Create()
		}
		return aggregator.Add(accumulator, term)
	}
	return newCustomState(NewValueState(name, codec, options), options, fold, aggregator.Result)
}

// NewCustomReducingState declares a state that your function folds. A key's first term is stored as it is.
func NewCustomReducingState[T any](name string, codec Codec[T], reduce func(current, term T) T, options StateOptions) *CustomState[T, T, T] {
	fold := func(current T, found bool, term T) T {
		if !found {
			return term
		}
		return reduce(current, term)
	}
	return newCustomState(NewValueState(name, codec, options), options, fold, func(current T) T { return current })
}

func newCustomState[Term, A, T any](accumulators *ValueState[A], options StateOptions, fold func(A, bool, Term) A, result func(A) T) *CustomState[Term, A, T] {
	readResult := func(entry storedEntry) (T, error) {
		accumulator, err := accumulators.readValue(entry)
		if err != nil {
			return *new(T), err
		}
		return result(accumulator), nil
	}
	results := newState(accumulators.descriptor, options, readResult)
	// With one address, a claim that has checked the state has checked its accumulators too.
	results.address = accumulators.address
	return &CustomState[Term, A, T]{results, accumulators, fold, result}
}

// Key gives the accumulator under a key, which may be any bytes.
func (s *CustomState[Term, A, T]) Key(key string) Custom[Term, A, T] {
	return Custom[Term, A, T]{renewableAt(s.state, key), s}
}

// A Custom is a [CustomState] under one key.
type Custom[Term, A, T any] struct {
	renewable[T]
	custom *CustomState[Term, A, T]
}

// Add folds a term in, and gives the new result. stored is false only for a write that is [Late]. Adds to one key
// take turns, and a commit waits for those under way.
func (c Custom[Term, A, T]) Add(ctx context.Context, owner *Owner, term Term, options ...Option) (result T, stored bool, err error) {
	defer owner.lockKey(c.key)()
	// Whatever stops the fold half-way, a panic included, the transaction must not commit without its term.
	finished := false
	defer func() {
		if !finished {
			failure, _ := err.(*Error)
			failure = cmp.Or(failure, invalid(ErrInvalidOperation, "an add to %s panicked", c.state.Name()))
			newGroup(actionPut, failure.withOutcome(false)).bare(c.key).submit(ctx, owner.awaited())
		}
	}()

	value := c.custom.accumulators.Key(c.key)
	accumulator, found, err := Lookup[A]{value.get(ctx, owner, peekBeforeFold(options), nil), value.state.readValue}.Wait(ctx)
	if err != nil {
		return result, false, err
	}
	accumulator = c.custom.fold(accumulator, found, term)
	outcome, err := value.Put(ctx, owner, accumulator, options...)
	if finished = err == nil; outcome != Stored {
		return result, false, err
	}
	return c.custom.result(accumulator), true, nil
}

// peekBeforeFold turns the options of an add into those of its read.
func peekBeforeFold(options []Option) settings {
	peek := gather(options, writeOptions)
	peek.given = peek.given&^optionTTL | optionPeek
	return peek
}

// Clear removes the accumulator.
func (c Custom[Term, A, T]) Clear(ctx context.Context, in Session, options ...Option) error {
	return c.clear(ctx, in, in.awaited(), options).Wait(ctx)
}

// ClearAsync starts a Clear, after any add to the key that is under way and would bring the accumulator back.
func (c Custom[Term, A, T]) ClearAsync(ctx context.Context, q Queue, options ...Option) Pending {
	return c.clear(ctx, q, q, options)
}

func (c Custom[Term, A, T]) clear(ctx context.Context, in, q Queue, options []Option) Pending {
	if owner, ok := in.(*Owner); ok {
		defer owner.lockKey(c.key)()
	}
	return c.single.ClearAsync(ctx, q, options...)
}
