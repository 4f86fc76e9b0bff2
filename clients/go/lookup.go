package ebbstore

import "context"

// An Answer is what a [Reader] has found under one key. AsOf is set also if there is no entry.
type Answer[T any] struct {
	Entry[T]
	// Found is false if the entry is absent or expired, or if Err is set.
	Found bool
	Err   error
}

// Lookup peeks at any number of keys, each in the store of its partition, and gives an answer for each. It takes [At]
// and [Namespace]. The error is that of the first key that failed, and the other keys still have their answers.
func (s *ValueState[T]) Lookup(ctx context.Context, reader *Reader, keys []string, options ...Option) ([]Answer[T], error) {
	return lookUpKeys(ctx, reader, s.state, keys, options)
}

// Lookup peeks at the results of many keys, as [ValueState.Lookup] does.
func (s *FoldState[N, T]) Lookup(ctx context.Context, reader *Reader, keys []string, options ...Option) ([]Answer[T], error) {
	return lookUpKeys(ctx, reader, s.state, keys, options)
}

// Lookup peeks at the results of many keys, as [ValueState.Lookup] does.
func (s *CustomState[Term, A, T]) Lookup(ctx context.Context, reader *Reader, keys []string, options ...Option) ([]Answer[T], error) {
	return lookUpKeys(ctx, reader, s.state, keys, options)
}

// Lookup peeks at the results of many keys, as [ValueState.Lookup] does.
func (s *RollingState[N, T]) Lookup(ctx context.Context, reader *Reader, keys []string, options ...Option) ([]Answer[T], error) {
	return lookUpKeys(ctx, reader, s.state, keys, options)
}

// Lookup peeks at the open windows of many keys, as [ValueState.Lookup] does.
func (s *WindowedFoldState[N, T]) Lookup(ctx context.Context, reader *Reader, keys []string, options ...Option) ([]Answer[T], error) {
	return lookUpKeys(ctx, reader, s.state, keys, options)
}

// Lookup peeks at the entry mapKeys[i] of the map under keys[i], as [ValueState.Lookup] does.
func (s *mapState[K, V]) Lookup(ctx context.Context, reader *Reader, keys []string, mapKeys []K, options ...Option) ([]Answer[V], error) {
	set := gather(options, keyOptions)
	if len(keys) != len(mapKeys) {
		set.fail(invalid(ErrInvalidOperation, "there are %d keys and %d map keys, and each key needs one", len(keys), len(mapKeys)))
	}
	return answersOf(ctx, reader, s.state, set, max(len(keys), len(mapKeys)), func(g *group, at int) {
		var mapKey []byte
		mapKey, g.err = s.keyCodec.encode(mapKeys[at])
		g.entry(keys[at], mapKey, nil)
	})
}

func lookUpKeys[T any](ctx context.Context, reader *Reader, s *state[T, Entry[T]], keys []string, options []Option) ([]Answer[T], error) {
	return answersOf(ctx, reader, s, gather(options, keyOptions), len(keys), func(g *group, at int) { g.entry(keys[at], nil, nil) })
}

func answersOf[T, E any](ctx context.Context, reader *Reader, s *state[T, E], set settings, count int, add func(g *group, at int)) (answers []Answer[T], first error) {
	set.fail(s.err)
	replies, refusal := reader.peek(ctx, s.address, set, count, add)
	read := entryReader(s.readValue)
	answers = make([]Answer[T], count)
	for at := range answers {
		answer, err := &answers[at], refusal
		if err == nil {
			err = replies[at].err
		}
		if err == nil {
			answer.Entry, answer.Found, answer.Err = lookUp(replies[at].result, read)
			answer.AsOf = timeOf(replies[at].asOfMs)
			err, _ = answer.Err.(*Error)
		}
		if err != nil {
			if answer.Err = err; first == nil {
				first = err.atIndex(at)
			}
		}
	}
	return answers, first
}
