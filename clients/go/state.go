package ebbstore

import (
	"context"
	"iter"
	"time"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// An Entry is a value with its times.
type Entry[T any] struct {
	Value T
	// Timestamp is when it was last renewed, on its state's clock.
	Timestamp time.Time
	// ExpiresAt is zero if it has no TTL.
	ExpiresAt time.Time
}

func entryOf[T any](entry *pb.Entry, value T) Entry[T] {
	return Entry[T]{value, time.UnixMilli(entry.TimestampMs), timeOf(entry.ExpiresAtMs)}
}

// A Keyed is an entry that a scan found.
type Keyed[E any] struct {
	Key, Namespace string
	Entry          E
}

// state is what all kinds of state have. They hold values of type T, in entries of type E.
type state[T, E any] struct {
	descriptor *pb.StateDescriptor
	// declared goes with operations, so that the server refuses them if the state is now stored in another form.
	declared *pb.StateDescriptor
	// err is what is wrong with the declaration. Open reports it, so that states can be package variables.
	err       *Error
	readValue func(*pb.Entry) (T, error)
	readEntry func(*pb.Entry) (E, error)
}

func newState[T any](descriptor *pb.StateDescriptor, options StateOptions, readValue func(*pb.Entry) (T, error)) *state[T, Entry[T]] {
	readEntry := func(entry *pb.Entry) (Entry[T], error) {
		value, err := readValue(entry)
		return entryOf(entry, value), err
	}
	return &state[T, Entry[T]]{descriptor, declaredOf(descriptor), options.describe(descriptor), readValue, readEntry}
}

func declaredOf(descriptor *pb.StateDescriptor) *pb.StateDescriptor {
	return &pb.StateDescriptor{Kind: descriptor.Kind, Codec: descriptor.Codec, MapKeyCodec: descriptor.MapKeyCodec}
}

// contentOf guards against a declaration that was never checked against the stored one.
func contentOf[C any](entry *pb.Entry) (C, error) {
	content, ok := entry.GetContent().(C)
	if !ok {
		return content, invalid(ErrWrongKind, "the state is stored as another kind than it is declared")
	}
	return content, nil
}

// Name is the state's name in its store.
func (s *state[T, E]) Name() string { return s.descriptor.Name }

func (s *state[T, E]) declare(request *pb.OwnRequest) *Error {
	request.Claim.States = append(request.Claim.States, s.descriptor)
	return s.err
}

func (s *state[T, E]) encoding() *pb.StateDescriptor { return s.declared }

// Expired decodes the last content of the entry whose expiry the event reports. ok is false if the event is a
// timer or belongs to another state.
func (s *state[T, E]) Expired(event Event) (entry E, ok bool, err error) {
	if event.Expiry == nil || event.Expiry.State != s.Name() || event.Expiry.entry == nil {
		return entry, false, nil
	}
	entry, err = s.readEntry(event.Expiry.entry)
	return entry, err == nil, err
}

// Scan peeks at the committed entries of all keys, in no promised order. It takes [KeyPrefix] and [PageSize].
func (s *state[T, E]) Scan(ctx context.Context, in Session, options ...Option) iter.Seq2[Keyed[E], error] {
	set := gather(options, scanOptions)
	return paged(func(token []byte, _ int) ([]Keyed[E], []byte, error) {
		if set.err != nil {
			return nil, nil, set.err
		}
		request := &pb.ScanRequest{State: s.Name(), Declared: s.declared, KeyPrefix: []byte(set.keyPrefix), Limit: set.pageSize, PageToken: token}
		page, err := in.scan(ctx, request)
		if err != nil {
			return nil, nil, err
		}
		entries, err := decodeAll(page.Entries, func(found *pb.KeyedEntry) (Keyed[E], error) {
			entry, err := s.readEntry(found.Entry)
			return Keyed[E]{string(found.Key), string(found.Namespace), entry}, err
		})
		return entries, page.NextPageToken, err
	})
}

// A slot is one state under one key.
type slot[T, E any] struct {
	state *state[T, E]
	key   string
}

// start addresses the operation to the slot and starts it, unless something is wrong with it.
func (s slot[T, E]) start(ctx context.Context, q Queue, set settings, op *pb.Operation) ticket {
	op.State, op.Declared, op.Key = s.state.Name(), s.state.declared, []byte(s.key)
	set.applyTo(op)
	return q.start(ctx, op, set.err)
}

// Clear removes all that the state holds under the key and namespace.
func (s slot[T, E]) Clear(ctx context.Context, in Session, options ...Option) error {
	return s.ClearAsync(ctx, in.awaited(), options...).Wait(ctx)
}

// ClearAsync starts a Clear.
func (s slot[T, E]) ClearAsync(ctx context.Context, q Queue, options ...Option) Pending {
	op := &pb.Operation{Action: &pb.Operation_Clear{Clear: &pb.Clear{}}}
	return Pending{ticket: s.start(ctx, q, gather(options, keyOptions), op)}
}

// The operations below serve a map's entries, and with a nil mapKey the kinds that have one entry per key.

var getOnly = &pb.Operation_Get{Get: &pb.Get{}}

func (s slot[T, E]) get(ctx context.Context, q Queue, set settings, mapKey []byte) ticket {
	action := getOnly
	if mapKey != nil {
		action = &pb.Operation_Get{Get: &pb.Get{MapKey: mapKey}}
	}
	return s.start(ctx, q, set, &pb.Operation{Action: action})
}

func (s slot[T, E]) put(ctx context.Context, q Queue, set settings, mapKey, value []byte) Future[Outcome] {
	put := &pb.Put{Value: value, MapKey: mapKey, IfAbsent: set.has(optionIfAbsent), IfNewer: set.has(optionIfNewer)}
	return Future[Outcome]{s.start(ctx, q, set, &pb.Operation{Action: &pb.Operation_Put{Put: put}}), readOutcome}
}

// expect wants the entry absent if value is nil.
func (s slot[T, E]) expect(ctx context.Context, q Queue, set settings, mapKey, value []byte) Pending {
	expect := &pb.Expect{MapKey: mapKey, Value: value}
	return Pending{ticket: s.start(ctx, q, set, &pb.Operation{Action: &pb.Operation_Expect{Expect: expect}})}
}

// encoded gives a value's bytes, or notes in set why it has none.
func encoded[T any](set *settings, codec Codec[T], value T) []byte {
	bytes, err := codec.encode(value)
	set.fail(err)
	return bytes
}
