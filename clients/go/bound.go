package ebbstore

import "iter"

// The types in this file are states in a handler. They leave the key empty, for the server to fill in. Their methods
// take the options of those under [ValueState.Key] and its siblings.

// In gives the value under a handler's key.
func (s *ValueState[T]) In(c Scope) BoundValue[T] {
	return BoundValue[T]{boundSingle[T]{c.scope(), singleAt(s.state, "")}, &s.codec}
}

// In gives the result under a handler's key.
func (s *FoldState[N, T]) In(c Scope) BoundFold[N, T] {
	return BoundFold[N, T]{boundSingle[T]{c.scope(), singleAt(s.state, "")}}
}

// In gives the accumulator under a handler's key.
func (s *CustomState[Term, A, T]) In(c Scope) BoundCustom[Term, A, T] {
	return BoundCustom[Term, A, T]{boundSingle[T]{c.scope(), singleAt(s.state, "")}, s}
}

// In gives the list under a handler's key.
func (s *ListState[T]) In(c Scope) BoundList[T] { return s.Key("").bind(c.scope()) }

// In gives the list in a handler. Only the handler of a broadcast input can write to it.
func (s *OperatorListState[T]) In(c Scope) BoundList[T] { return s.bind(c.scope()) }

// In gives the map under a handler's key.
func (s *MapState[K, V]) In(c Scope) BoundMap[K, V] { return s.Key("").bind(c.scope()) }

// In gives the map in a handler. Only the handler of a broadcast input can write to it.
func (s *BroadcastState[K, V]) In(c Scope) BoundMap[K, V] { return s.bind(c.scope()) }

func (l List[T]) bind(c *invocation) BoundList[T] {
	return BoundList[T]{BoundRange[T, Entry[T]]{c, l.Range}, l}
}

func (m Map[K, V]) bind(c *invocation) BoundMap[K, V] {
	return BoundMap[K, V]{BoundRange[V, MapEntry[K, V]]{c, m.Range}, m}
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

// A BoundValue is a [ValueState] in a handler.
type BoundValue[T any] struct {
	boundSingle[T]
	codec *Codec[T]
}

// Put writes the value.
func (b BoundValue[T]) Put(value T, options ...Option) error {
	return Value[T]{b.single, b.codec}.PutAsync(b.c, posting{b.c}, value, options...).ticket.refused()
}

// TryPut is a Put that waits for its outcome, which matters with [IfAbsent], [IfNewer] and [At].
func (b BoundValue[T]) TryPut(value T, options ...Option) (Outcome, error) {
	return Value[T]{b.single, b.codec}.Put(b.c, asking{b.c}, value, options...)
}

// A BoundFold is a [FoldState] in a handler.
type BoundFold[N Number, T any] struct{ boundSingle[T] }

// Add folds a term in.
func (b BoundFold[N, T]) Add(term N, options ...Option) error {
	return Fold[N, T]{b.single}.AddAsync(b.c, posting{b.c}, term, options...).ticket.refused()
}

// AddAndGet is an Add that waits for the new result. stored is false only for a write that is [Late].
func (b BoundFold[N, T]) AddAndGet(term N, options ...Option) (result T, stored bool, err error) {
	return Fold[N, T]{b.single}.Add(b.c, asking{b.c}, term, options...)
}

// A BoundCustom is a [CustomState] in a handler.
type BoundCustom[Term, A, T any] struct {
	boundSingle[T]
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

// A BoundRange is a [Range] in a handler. Each of its reads waits for the server.
type BoundRange[T, E any] struct {
	c       *invocation
	entries Range[T, E]
}

// All yields the entries in order, and fetches them a page at a time. It ends after an error.
func (b BoundRange[T, E]) All(options ...Option) iter.Seq2[E, error] {
	return b.entries.All(b.c, asking{b.c}, options...)
}

// Values gives all the values at once.
func (b BoundRange[T, E]) Values(options ...Option) ([]T, error) {
	return b.entries.Values(b.c, asking{b.c}, options...)
}

// Count says how many entries are live.
func (b BoundRange[T, E]) Count(options ...Option) (int, error) {
	return b.entries.Count(b.c, asking{b.c}, options...)
}

// A BoundList is a list in a handler.
type BoundList[T any] struct {
	BoundRange[T, Entry[T]]
	list List[T]
}

// Append adds an element to the end.
func (b BoundList[T]) Append(value T, options ...Option) error {
	return b.AppendAll([]T{value}, options...)
}

// AppendAll adds up to 65,536 elements to the end.
func (b BoundList[T]) AppendAll(values []T, options ...Option) error {
	return b.list.AppendAllAsync(b.c, posting{b.c}, values, options...).ticket.refused()
}

// Replace puts up to 65,536 elements in the place of the whole list.
func (b BoundList[T]) Replace(values []T, options ...Option) error {
	return b.list.ReplaceAsync(b.c, posting{b.c}, values, options...).ticket.refused()
}

// Clear removes all elements.
func (b BoundList[T]) Clear(options ...Option) error {
	return b.list.ClearAsync(b.c, posting{b.c}, options...).ticket.refused()
}

// A BoundMap is a map in a handler.
type BoundMap[K, V any] struct {
	BoundRange[V, MapEntry[K, V]]
	whole Map[K, V]
}

// Between gives the entries with *from <= map key < *to, as [Map.Between] does.
func (b BoundMap[K, V]) Between(from, to *K) BoundRange[V, MapEntry[K, V]] {
	return BoundRange[V, MapEntry[K, V]]{b.c, b.whole.Between(from, to)}
}

// Get reads one value. ok is false if it is absent or expired.
func (b BoundMap[K, V]) Get(mapKey K, options ...Option) (value V, ok bool, err error) {
	return b.whole.Get(b.c, asking{b.c}, mapKey, options...)
}

// GetEntry reads one value with its timestamp and deadline.
func (b BoundMap[K, V]) GetEntry(mapKey K, options ...Option) (entry MapEntry[K, V], ok bool, err error) {
	return b.whole.GetEntry(b.c, asking{b.c}, mapKey, options...)
}

// Put writes one entry.
func (b BoundMap[K, V]) Put(mapKey K, value V, options ...Option) error {
	return b.whole.PutAsync(b.c, posting{b.c}, mapKey, value, options...).ticket.refused()
}

// TryPut is a Put that waits for its outcome, which matters with [IfAbsent], [IfNewer] and [At].
func (b BoundMap[K, V]) TryPut(mapKey K, value V, options ...Option) (Outcome, error) {
	return b.whole.Put(b.c, asking{b.c}, mapKey, value, options...)
}

// Remove removes one entry.
func (b BoundMap[K, V]) Remove(mapKey K, options ...Option) error {
	return b.whole.RemoveAsync(b.c, posting{b.c}, mapKey, options...).ticket.refused()
}

// Clear removes all entries.
func (b BoundMap[K, V]) Clear(options ...Option) error {
	return b.whole.ClearAsync(b.c, posting{b.c}, options...).ticket.refused()
}
