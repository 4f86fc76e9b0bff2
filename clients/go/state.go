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
	// Window is the time that an aggregate with windows covers, and otherwise zero.
	Window Bounds
	// AsOf is the time that a read of event-time state without [At] was answered as of. A [Reader] always sets it.
	AsOf time.Time
}

func entryOf[T any](stored storedEntry, value T) Entry[T] {
	entry := Entry[T]{Value: value, Timestamp: time.UnixMilli(stored.timestampMs), Window: stored.window.times(), AsOf: timeOf(stored.asOfMs)}
	if stored.expires {
		entry.ExpiresAt = time.UnixMilli(stored.expiresAtMs)
	}
	return entry
}

// A Keyed is an entry that a scan found.
type Keyed[E any] struct {
	Key, Namespace string
	Entry          E
}

// state is what all kinds of state have. They hold values of type T, in entries of type E.
type state[T, E any] struct {
	descriptor *pb.StateDescriptor
	address    *stateAddress
	// err is what is wrong with the declaration. Open reports it, so that states can be package variables.
	err       *Error
	readValue func(storedEntry) (T, error)
	readEntry func(storedEntry) (E, error)
}

func newState[T any](descriptor *pb.StateDescriptor, options StateOptions, readValue func(storedEntry) (T, error)) *state[T, Entry[T]] {
	return &state[T, Entry[T]]{descriptor, addressOf(descriptor), options.describe(descriptor), readValue, entryReader(readValue)}
}

func entryReader[T any](readValue func(storedEntry) (T, error)) func(storedEntry) (Entry[T], error) {
	return func(entry storedEntry) (Entry[T], error) {
		value, err := readValue(entry)
		return entryOf(entry, value), err
	}
}

// Name is the state's name in its store.
func (s *state[T, E]) Name() string { return s.descriptor.Name }

func (s *state[T, E]) declare(request *pb.OwnRequest) *Error {
	request.Claim.States = append(request.Claim.States, s.descriptor)
	return s.err
}

func (s *state[T, E]) encoding() *stateAddress { return s.address }

// Expired decodes the last content of the entry whose expiry the event reports. ok is false if the event is no
// expiry or belongs to another state.
func (s *state[T, E]) Expired(event Event) (entry E, ok bool, err error) {
	if event.Expiry == nil || event.Expiry.State != s.Name() || event.Expiry.entry == nil {
		return entry, false, nil
	}
	entry, err = s.readEntry(storedOf(event.Expiry.entry))
	return entry, err == nil, err
}

// Scan peeks at the committed entries of all keys, in no promised order. It takes [KeyPrefix] and [PageSize].
func (s *state[T, E]) Scan(ctx context.Context, in Session, options ...Option) iter.Seq2[Keyed[E], error] {
	set := gather(options, scanOptions)
	return paged(func(token []byte, _ int) ([]Keyed[E], []byte, error) {
		if set.err != nil {
			return nil, nil, set.err
		}
		request := &pb.ScanRequest{State: s.Name(), Declared: s.address.declared, KeyPrefix: []byte(set.keyPrefix), Limit: set.pageSize, PageToken: token}
		page, err := in.scan(ctx, request)
		if err != nil {
			return nil, nil, err
		}
		entries, err := decodeAll(page.Entries, func(found *pb.KeyedEntry) (Keyed[E], error) {
			entry, err := s.readEntry(storedOf(found.Entry))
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

// Clear removes all that the state holds under the key and namespace.
func (s slot[T, E]) Clear(ctx context.Context, in Session, options ...Option) error {
	return s.ClearAsync(ctx, in.awaited(), options...).Wait(ctx)
}

// ClearAsync starts a Clear.
func (s slot[T, E]) ClearAsync(ctx context.Context, q Queue, options ...Option) Pending {
	set := gather(options, keyOptions)
	return Pending{ticket: s.state.address.newGroup(q, actionClear, &set).bare(s.key).submit(ctx, q)}
}

// The operations below serve a map's entries, and with a nil mapKey the kinds that have one entry per key.

func (s slot[T, E]) get(ctx context.Context, q Queue, set settings, mapKey []byte) ticket {
	return s.state.address.newGroup(q, actionGet, &set).entry(s.key, mapKey, nil).submit(ctx, q)
}

func (s slot[T, E]) put(ctx context.Context, q Queue, set settings, mapKey, value []byte) Future[Outcome] {
	return Future[Outcome]{s.state.address.newGroup(q, actionPut, &set).put(s.key, mapKey, value, &set).submit(ctx, q), readOutcome}
}

// expect wants the entry absent if value is nil.
func (s slot[T, E]) expect(ctx context.Context, q Queue, set settings, mapKey, value []byte) Pending {
	return Pending{ticket: s.state.address.newGroup(q, actionExpect, &set).entry(s.key, mapKey, value).submit(ctx, q)}
}

// encoded gives a value's bytes, or notes in set why it has none.
func encoded[T any](set *settings, codec Codec[T], value T) []byte {
	bytes, err := codec.encode(value)
	set.fail(err)
	return bytes
}
