package ebbstore

// The types in this file are states in a handler. They leave the key empty, for the server to fill in. Their methods
// take the options of those under [ValueState.Key] and its siblings.

// In gives the value under a handler's key.
func (s *ValueState[T]) In(c Scope) BoundValue[T] {
	return BoundValue[T]{bindRenewable(c, s.state), &s.codec}
}

// In gives the result under a handler's key.
func (s *FoldState[N, T]) In(c Scope) BoundFold[N, T] {
	return BoundFold[N, T]{bindRenewable(c, s.state)}
}

// In gives the accumulator under a handler's key.
func (s *CustomState[Term, A, T]) In(c Scope) BoundCustom[Term, A, T] {
	return BoundCustom[Term, A, T]{bindRenewable(c, s.state), s}
}

// In gives the list under a handler's key.
func (s *ListState[T]) In(c Scope) BoundList[T] { return s.Key("").bind(c.scope()) }

// In gives the list in a handler. Only the handler of a broadcast input can write to it.
func (s *OperatorListState[T]) In(c Scope) BoundList[T] { return s.bind(c.scope()) }

// In gives the map under a handler's key.
func (s *MapState[K, V]) In(c Scope) BoundMap[K, V] { return s.Key("").bind(c.scope()) }

// In gives the map in a handler. Only the handler of a broadcast input can write to it.
func (s *BroadcastState[K, V]) In(c Scope) BoundMap[K, V] { return s.bind(c.scope()) }

// In gives the map under a handler's key.
func (s *CounterMapState[K, N]) In(c Scope) BoundCounterMap[K, N] {
	return BoundCounterMap[K, N]{s.entriesAt("").bindEntries(c.scope())}
}

func bindRenewable[T any](c Scope, state *state[T, Entry[T]]) boundRenewable[T] {
	return boundRenewable[T]{boundSingle[T]{c.scope(), singleAt(state, "")}}
}

func (l List[T]) bind(c *invocation) BoundList[T] { return BoundList[T]{l.bindAppendable(c)} }

func (l appendable[T]) bindAppendable(c *invocation) boundAppendable[T] {
	return boundAppendable[T]{BoundRange[T, Entry[T]]{c, l.Range}, l}
}

func (m Map[K, V]) bind(c *invocation) BoundMap[K, V] {
	return BoundMap[K, V]{m.bindEntries(c), m.codec}
}

func (m mapEntries[K, V]) bindEntries(c *invocation) boundEntries[K, V] {
	return boundEntries[K, V]{BoundRange[V, MapEntry[K, V]]{c, m.Range}, m}
}

type boundSingle[T any] struct {
	c      *invocation
	single single[T]
}

// Get reads the value. ok is false if it is absent or expired. It usually needs no round trip.
func (b boundSingle[T]) Get(options ...Option) (value T, ok bool, err error) {
	return get(b.c, b.single, gather(options, readOptions), false, b.single.state.readValue)
}

// GetEntry reads the value with its timestamp and deadline.
func (b boundSingle[T]) GetEntry(options ...Option) (entry Entry[T], ok bool, err error) {
	return get(b.c, b.single, gather(options, readOptions), true, b.single.state.readEntry)
}

// Clear removes the entry.
func (b boundSingle[T]) Clear(options ...Option) error {
	return b.single.ClearAsync(b.c, posting{b.c}, options...).ticket.refused()
}

func postAdd[N Number, T any](b boundSingle[T], term N, options []Option) error {
	return add(b.c, posting{b.c}, b.single.slot, gather(options, writeOptions), nil, term).refused()
}

type boundRenewable[T any] struct{ boundSingle[T] }

// Touch renews the entry, and waits to say whether there was a live one.
func (b boundRenewable[T]) Touch(options ...Option) (bool, error) {
	return renewable[T]{b.single}.Touch(b.c, asking{b.c}, options...)
}

// A BoundValue is a [ValueState] in a handler.
type BoundValue[T any] struct {
	boundRenewable[T]
	codec *Codec[T]
}

// Put writes the value.
func (b BoundValue[T]) Put(value T, options ...Option) error {
	return Value[T]{renewable[T]{b.single}, b.codec}.PutAsync(b.c, posting{b.c}, value, options...).ticket.refused()
}

// TryPut is a Put that waits for its outcome, which matters with [IfAbsent], [IfNewer] and [At].
func (b BoundValue[T]) TryPut(value T, options ...Option) (Outcome, error) {
	return Value[T]{renewable[T]{b.single}, b.codec}.Put(b.c, asking{b.c}, value, options...)
}

// A BoundFold is a [FoldState] in a handler.
type BoundFold[N Number, T any] struct{ boundRenewable[T] }

// Add folds a term in.
func (b BoundFold[N, T]) Add(term N, options ...Option) error {
	return postAdd(b.boundSingle, term, options)
}

// AddAndGet is an Add that waits for the new result. stored is false only for a write that is [Late].
func (b BoundFold[N, T]) AddAndGet(term N, options ...Option) (result T, stored bool, err error) {
	return Fold[N, T]{renewable[T]{b.single}}.Add(b.c, asking{b.c}, term, options...)
}

// A BoundCustom is a [CustomState] in a handler.
type BoundCustom[Term, A, T any] struct {
	boundRenewable[T]
	custom *CustomState[Term, A, T]
}

// Add folds a term in, and gives the new result.
func (b BoundCustom[Term, A, T]) Add(term Term, options ...Option) (result T, err error) {
	b.c.runner.folding.Lock()
	defer b.c.runner.folding.Unlock()
	value := b.custom.accumulators.In(b.c)
	accumulator, found, err := get(b.c, value.single, peekBeforeFold(options), false, value.single.state.readValue)
	if err != nil {
		return result, b.c.runner.fail(b.c, err)
	}
	accumulator = b.custom.fold(accumulator, found, term)
	return b.custom.result(accumulator), value.Put(accumulator, options...)
}
