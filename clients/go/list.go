package ebbstore

import (
	"context"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// A ListState holds a list per key. Each element has its own timestamp, and by default expires alone.
type ListState[T any] struct {
	*state[T, Entry[T]]
	codec Codec[T]
}

// NewListState declares a state that holds a list per key.
func NewListState[T any](name string, codec Codec[T], options StateOptions) *ListState[T] {
	return NewCappedListState(name, codec, 0, options)
}

// NewCappedListState declares a list per key that keeps only the last maxLength elements appended. 0 is no cap.
func NewCappedListState[T any](name string, codec Codec[T], maxLength uint32, options StateOptions) *ListState[T] {
	return &ListState[T]{newState(listDescriptor(name, codec.Name, maxLength), options, codec.readValue), codec}
}

func listDescriptor(name, codec string, maxLength uint32) *pb.StateDescriptor {
	return &pb.StateDescriptor{Name: name, Codec: codec, Kind: &pb.StateDescriptor_List{List: &pb.ListKind{MaxLength: maxLength}}}
}

// Key gives the list under a key, which may be any bytes.
func (s *ListState[T]) Key(key string) List[T] { return List[T]{appendableAt(s.state, key, &s.codec)} }

// An OperatorListState is one list that belongs to the store, and not to a key.
type OperatorListState[T any] struct {
	*state[T, Entry[T]]
	List[T]
}

// NewSplitListState declares a list whose elements are dealt evenly among the new stores when stores are rescaled.
func NewSplitListState[T any](name string, codec Codec[T], options StateOptions) *OperatorListState[T] {
	return operatorList(NewListState(name, codec, options), pb.Scope_SCOPE_OPERATOR_SPLIT)
}

// NewUnionListState declares a list of which every new store gets every element when stores are rescaled.
func NewUnionListState[T any](name string, codec Codec[T], options StateOptions) *OperatorListState[T] {
	return operatorList(NewListState(name, codec, options), pb.Scope_SCOPE_OPERATOR_UNION)
}

func operatorList[T any](list *ListState[T], scope pb.Scope) *OperatorListState[T] {
	list.descriptor.Scope = scope
	return &OperatorListState[T]{list.state, list.Key("")}
}

// A List is a [ListState] under one key.
type List[T any] struct{ appendable[T] }

// appendable is what lists with and without windows have in common.
type appendable[T any] struct {
	slot[T, Entry[T]]
	Range[T, Entry[T]]
	codec *Codec[T]
}

func appendableAt[T any](state *state[T, Entry[T]], key string, codec *Codec[T]) appendable[T] {
	at := slot[T, Entry[T]]{state, key}
	return appendable[T]{at, Range[T, Entry[T]]{source: at}, codec}
}

// Append adds an element to the end.
func (l appendable[T]) Append(ctx context.Context, in Session, value T, options ...Option) (Outcome, error) {
	return l.AppendAsync(ctx, in.awaited(), value, options...).Wait(ctx)
}

// AppendAsync starts an Append.
func (l appendable[T]) AppendAsync(ctx context.Context, q Queue, value T, options ...Option) Future[Outcome] {
	return l.AppendAllAsync(ctx, q, []T{value}, options...)
}

// AppendAll adds up to 65,536 elements to the end.
func (l appendable[T]) AppendAll(ctx context.Context, in Session, values []T, options ...Option) (Outcome, error) {
	return l.AppendAllAsync(ctx, in.awaited(), values, options...).Wait(ctx)
}

// AppendAllAsync starts an AppendAll.
func (l appendable[T]) AppendAllAsync(ctx context.Context, q Queue, values []T, options ...Option) Future[Outcome] {
	return l.write(ctx, q, actionAppend, values, options)
}

// Replace puts up to 65,536 elements in the place of the whole list.
func (l List[T]) Replace(ctx context.Context, in Session, values []T, options ...Option) (Outcome, error) {
	return l.ReplaceAsync(ctx, in.awaited(), values, options...).Wait(ctx)
}

// ReplaceAsync starts a Replace.
func (l List[T]) ReplaceAsync(ctx context.Context, q Queue, values []T, options ...Option) Future[Outcome] {
	return l.write(ctx, q, actionReplace, values, options)
}

func (l appendable[T]) write(ctx context.Context, q Queue, a action, values []T, options []Option) Future[Outcome] {
	set := gather(options, writeOptions)
	// The constant capacity keeps a lone element off the heap.
	elements := make([][]byte, 0, 1)
	for _, value := range values {
		elements = append(elements, encoded(&set, *l.codec, value))
	}
	return Future[Outcome]{l.state.address.newGroup(q, a, &set).elements(l.key, elements).submit(ctx, q), readOutcome}
}
