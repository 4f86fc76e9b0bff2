package ebbstore

import "context"

// GetMany reads the values of any number of keys, in their order. found[i] is false if keys[i] is absent or expired,
// or if its read failed. The error is that of the first key that failed, and the other keys still have their values.
func (s *ValueState[T]) GetMany(ctx context.Context, in Session, keys []string, options ...Option) (values []T, found []bool, err error) {
	return s.GetManyAsync(ctx, in, keys, options...).Wait(ctx)
}

// GetManyAsync starts a GetMany.
func (s *ValueState[T]) GetManyAsync(ctx context.Context, q Queue, keys []string, options ...Option) Lookups[T] {
	set := gather(options, readOptions)
	add := func(g *group, at int) { g.entry(keys[at], nil, nil) }
	return Lookups[T]{startMany(ctx, q, s.address, actionGet, &set, len(keys), add), s.readValue}
}

// PutMany writes values[i] under keys[i], as one Put for each key would. On a store each succeeds or fails alone.
// The outcome of a put that failed is empty. The error is that of the first such key, and matches
// [ErrOutcomeUnknown] if any of them may be stored.
func (s *ValueState[T]) PutMany(ctx context.Context, in Session, keys []string, values []T, options ...Option) ([]Outcome, error) {
	return s.PutManyAsync(ctx, in.awaited(), keys, values, options...).Wait(ctx)
}

// PutManyAsync starts a PutMany.
func (s *ValueState[T]) PutManyAsync(ctx context.Context, q Queue, keys []string, values []T, options ...Option) Outcomes {
	set := gather(options, putOptions)
	if len(keys) != len(values) {
		set.fail(invalid(ErrInvalidOperation, "there are %d keys and %d values, and each key needs one value", len(keys), len(values)))
	}
	return Outcomes{startMany(ctx, q, s.address, actionPut, &set, max(len(keys), len(values)), func(g *group, at int) {
		var value []byte
		value, g.err = s.codec.encode(values[at])
		g.put(keys[at], nil, value, &set)
	})}
}

// Lookups are the gets of a GetMany under way.
type Lookups[T any] struct {
	tickets tickets
	read    func(storedEntry) (T, error)
}

// Wait waits for all answers. If ctx ends first, the operations go on, and one can wait again.
func (l Lookups[T]) Wait(ctx context.Context) (values []T, found []bool, err error) {
	count := l.tickets.count()
	values, found = make([]T, count), make([]bool, count)
	return values, found, l.tickets.wait(ctx, func(at int, r result) (err error) {
		values[at], found[at], err = lookUp(r, l.read)
		return err
	})
}

// Outcomes are the puts of a PutMany under way.
type Outcomes struct{ tickets tickets }

// Wait waits for all answers. If ctx ends first, the operations go on, and one can wait again.
func (o Outcomes) Wait(ctx context.Context) ([]Outcome, error) {
	outcomes := make([]Outcome, o.tickets.count())
	return outcomes, o.tickets.wait(ctx, func(at int, r result) (err error) {
		outcomes[at], err = readOutcome(ctx, r)
		return err
	})
}

// startMany starts count operations, in groups that each fill a message. add writes one of them.
func startMany(ctx context.Context, q Queue, state *stateAddress, a action, set *settings, count int, add func(g *group, at int)) (started tickets) {
	for at := 0; at < count; {
		g := state.newGroup(q, a, set)
		if g.err != nil {
			g.count = count - at
			return append(started, g.submit(ctx, q))
		}
		// An operation that cannot be sent is taken back out, so that it fails alone.
		var fault *Error
		for ; at < count && fault == nil && !isFull(g.count, len(g.encoded)); at++ {
			size := len(g.encoded)
			if add(g, at); g.err != nil {
				fault, g.err, g.encoded, g.count = g.err, nil, g.encoded[:size], g.count-1
			}
		}
		if g.count > 0 {
			started = append(started, g.submit(ctx, q))
		}
		if fault != nil {
			refused := state.newGroup(q, a, set)
			refused.count, refused.err = 1, fault
			started = append(started, refused.submit(ctx, q))
		}
	}
	return started
}

// tickets cover the keys of one call, in order.
type tickets []ticket

func (ts tickets) count() (count int) {
	for _, t := range ts {
		count += int(t.count)
	}
	return count
}

// wait passes each result to read, and gives the first failure.
func (ts tickets) wait(ctx context.Context, read func(at int, r result) error) error {
	var first *Error
	at := 0
	for _, t := range ts {
		interrupted := t.await(ctx)
		for offset := range int(t.count) {
			err := interrupted
			if err == nil {
				var r result
				if r, err = t.answer(offset); err == nil {
					err, _ = read(at, r).(*Error)
				}
			}
			if err != nil && first == nil {
				first = err.atIndex(at)
			} else if err != nil && err.OutcomeUnknown {
				first.OutcomeUnknown = true
			}
			at++
		}
	}
	if first == nil {
		return nil
	}
	return first
}
