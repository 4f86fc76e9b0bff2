package ebbstore

// The types in this file are states with windows in a handler, as those of bound.go are the others.

// In gives the windows of a handler's key.
func (s *WindowedFoldState[N, T]) In(c Scope) BoundWindowedFold[N, T] {
	return BoundWindowedFold[N, T]{boundSingle[T]{c.scope(), singleAt(s.state, "")}}
}

// In gives the windows of a handler's key.
func (s *WindowedListState[T]) In(c Scope) BoundWindowedList[T] {
	return BoundWindowedList[T]{s.Key("").bindAppendable(c.scope())}
}

// In gives the result under a handler's key.
func (s *RollingState[N, T]) In(c Scope) BoundRollingFold[N, T] {
	return BoundRollingFold[N, T]{boundSingle[T]{c.scope(), singleAt(s.state, "")}}
}

// A BoundWindowedFold is a [WindowedFoldState] in a handler.
type BoundWindowedFold[N Number, T any] struct{ boundSingle[T] }

// Add folds a term into the windows that hold its time. If none takes it, the record goes on to OnRejected.
func (b BoundWindowedFold[N, T]) Add(term N, options ...Option) error {
	return postAdd(b.boundSingle, term, options)
}

// A BoundWindowedList is a [WindowedListState] in a handler.
type BoundWindowedList[T any] struct{ boundAppendable[T] }

// A BoundRollingFold is a [RollingState] in a handler.
type BoundRollingFold[N Number, T any] struct{ boundSingle[T] }

// Add folds a term in.
func (b BoundRollingFold[N, T]) Add(term N, options ...Option) error {
	return postAdd(b.boundSingle, term, options)
}

// AddAndGet is an Add that waits for the result that includes it. stored is false only for a write that is [Late].
func (b BoundRollingFold[N, T]) AddAndGet(term N, options ...Option) (result T, stored bool, err error) {
	return RollingFold[N, T]{b.single}.Add(b.c, asking{b.c}, term, options...)
}
