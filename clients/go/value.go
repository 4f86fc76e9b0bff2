package ebbstore

import (
	"context"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// A ValueState holds one value per key.
type ValueState[T any] struct {
	*state[T, Entry[T]]
	codec Codec[T]
}

// NewValueState declares a state that holds one value per key.
func NewValueState[T any](name string, codec Codec[T], options StateOptions) *ValueState[T] {
	return &ValueState[T]{newState(valueDescriptor(name, codec.Name), options, codec.readValue), codec}
}

func valueDescriptor(name, codec string) *pb.StateDescriptor {
	return &pb.StateDescriptor{Name: name, Codec: codec, Kind: &pb.StateDescriptor_Value{Value: &pb.ValueKind{}}}
}

// Key gives the value under a key, which may be any bytes.
func (s *ValueState[T]) Key(key string) Value[T] {
	return Value[T]{renewableAt(s.state, key), &s.codec}
}

// single reads the kinds that have one entry per key.
type single[T any] struct{ slot[T, Entry[T]] }

func singleAt[T any](state *state[T, Entry[T]], key string) single[T] {
	return single[T]{slot[T, Entry[T]]{state, key}}
}

// Get reads the value. ok is false if it is absent or expired.
func (s single[T]) Get(ctx context.Context, in Session, options ...Option) (value T, ok bool, err error) {
	return s.GetAsync(ctx, in, options...).Wait(ctx)
}

// GetAsync starts a Get.
func (s single[T]) GetAsync(ctx context.Context, q Queue, options ...Option) Lookup[T] {
	return Lookup[T]{s.get(ctx, q, gather(options, readOptions), nil), s.state.readValue}
}

// GetEntry reads the value with its timestamp and deadline.
func (s single[T]) GetEntry(ctx context.Context, in Session, options ...Option) (entry Entry[T], ok bool, err error) {
	return s.GetEntryAsync(ctx, in, options...).Wait(ctx)
}

// GetEntryAsync starts a GetEntry.
func (s single[T]) GetEntryAsync(ctx context.Context, q Queue, options ...Option) Lookup[Entry[T]] {
	return Lookup[Entry[T]]{s.get(ctx, q, gather(options, readOptions), nil), s.state.readEntry}
}

// A Value is a [ValueState] under one key.
type Value[T any] struct {
	renewable[T]
	codec *Codec[T]
}

// Put writes the value.
func (v Value[T]) Put(ctx context.Context, in Session, value T, options ...Option) (Outcome, error) {
	return v.PutAsync(ctx, in.awaited(), value, options...).Wait(ctx)
}

// PutAsync starts a Put.
func (v Value[T]) PutAsync(ctx context.Context, q Queue, value T, options ...Option) Future[Outcome] {
	set := gather(options, putOptions)
	bytes := encoded(&set, *v.codec, value)
	return v.put(ctx, q, set, nil, bytes)
}

// Expect fails with [ErrExpectationFailed] unless the entry holds the bytes of *value or, for nil, is absent.
func (v Value[T]) Expect(ctx context.Context, in Session, value *T, options ...Option) error {
	return v.ExpectAsync(ctx, in.awaited(), value, options...).Wait(ctx)
}

// ExpectAsync starts an Expect.
func (v Value[T]) ExpectAsync(ctx context.Context, q Queue, value *T, options ...Option) Pending {
	set := gather(options, keyOptions)
	bytes := encodedOrNil(&set, *v.codec, value)
	return v.expect(ctx, q, set, nil, bytes)
}

func encodedOrNil[T any](set *settings, codec Codec[T], value *T) []byte {
	if value == nil {
		return nil
	}
	return encoded(set, codec, *value)
}
