package ebbstore

import "iter"

// The types in this file are lists and maps in a handler. bound.go makes them.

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
type BoundList[T any] struct{ boundAppendable[T] }

// Replace puts up to 65,536 elements in the place of the whole list.
func (b BoundList[T]) Replace(values []T, options ...Option) error {
	return List[T]{b.list}.ReplaceAsync(b.c, posting{b.c}, values, options...).ticket.refused()
}

// Touch renews a list that has ExpiresWhole, and waits to say whether there was a live one.
func (b BoundList[T]) Touch(options ...Option) (bool, error) {
	return List[T]{b.list}.Touch(b.c, asking{b.c}, options...)
}

type boundAppendable[T any] struct {
	BoundRange[T, Entry[T]]
	list appendable[T]
}

// Append adds an element to the end.
func (b boundAppendable[T]) Append(value T, options ...Option) error {
	return b.AppendAll([]T{value}, options...)
}

// AppendAll adds up to 65,536 elements to the end.
func (b boundAppendable[T]) AppendAll(values []T, options ...Option) error {
	return b.list.AppendAllAsync(b.c, posting{b.c}, values, options...).ticket.refused()
}

// Clear removes all elements.
func (b boundAppendable[T]) Clear(options ...Option) error {
	return b.list.ClearAsync(b.c, posting{b.c}, options...).ticket.refused()
}

// A BoundMap is a map in a handler.
type BoundMap[K, V any] struct {
	boundEntries[K, V]
	codec *Codec[V]
}

// Put writes one entry.
func (b BoundMap[K, V]) Put(mapKey K, value V, options ...Option) error {
	return Map[K, V]{b.whole, b.codec}.PutAsync(b.c, posting{b.c}, mapKey, value, options...).ticket.refused()
}

// TryPut is a Put that waits for its outcome, which matters with [IfAbsent], [IfNewer] and [At].
func (b BoundMap[K, V]) TryPut(mapKey K, value V, options ...Option) (Outcome, error) {
	return Map[K, V]{b.whole, b.codec}.Put(b.c, asking{b.c}, mapKey, value, options...)
}

// A BoundCounterMap is a [CounterMapState] in a handler.
type BoundCounterMap[K any, N Number] struct{ boundEntries[K, N] }

// Add folds a term into one entry.
func (b BoundCounterMap[K, N]) Add(mapKey K, term N, options ...Option) error {
	return CounterMap[K, N]{b.whole}.AddAsync(b.c, posting{b.c}, mapKey, term, options...).ticket.refused()
}

// AddAndGet is an Add that waits for the new number. stored is false only for a write that is [Late].
func (b BoundCounterMap[K, N]) AddAndGet(mapKey K, term N, options ...Option) (result N, stored bool, err error) {
	return CounterMap[K, N]{b.whole}.Add(b.c, asking{b.c}, mapKey, term, options...)
}

type boundEntries[K, V any] struct {
	BoundRange[V, MapEntry[K, V]]
	whole mapEntries[K, V]
}

// Between gives the entries with *from <= map key < *to, as [Map.Between] does.
func (b boundEntries[K, V]) Between(from, to *K) BoundRange[V, MapEntry[K, V]] {
	return BoundRange[V, MapEntry[K, V]]{b.c, b.whole.Between(from, to)}
}

// Get reads one value. ok is false if it is absent or expired.
func (b boundEntries[K, V]) Get(mapKey K, options ...Option) (value V, ok bool, err error) {
	return b.whole.Get(b.c, asking{b.c}, mapKey, options...)
}

// GetEntry reads one value with its timestamp and deadline.
func (b boundEntries[K, V]) GetEntry(mapKey K, options ...Option) (entry MapEntry[K, V], ok bool, err error) {
	return b.whole.GetEntry(b.c, asking{b.c}, mapKey, options...)
}

// Touch renews one entry, and waits to say whether there was a live one.
func (b boundEntries[K, V]) Touch(mapKey K, options ...Option) (bool, error) {
	return b.whole.Touch(b.c, asking{b.c}, mapKey, options...)
}

// TouchWhole renews a map that has ExpiresWhole, and waits to say whether there was a live one.
func (b boundEntries[K, V]) TouchWhole(options ...Option) (bool, error) {
	return b.whole.TouchWhole(b.c, asking{b.c}, options...)
}

// Remove removes one entry.
func (b boundEntries[K, V]) Remove(mapKey K, options ...Option) error {
	return b.whole.RemoveAsync(b.c, posting{b.c}, mapKey, options...).ticket.refused()
}

// Clear removes all entries.
func (b boundEntries[K, V]) Clear(options ...Option) error {
	return b.whole.ClearAsync(b.c, posting{b.c}, options...).ticket.refused()
}
