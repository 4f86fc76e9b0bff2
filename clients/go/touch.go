package ebbstore

import (
	"context"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// renewable is a [single] that can have a TTL.
type renewable[T any] struct{ single[T] }

func renewableAt[T any](state *state[T, Entry[T]], key string) renewable[T] {
	return renewable[T]{singleAt(state, key)}
}

// Touch renews the entry without reading it, and says whether there was a live one. It takes [TTL].
func (r renewable[T]) Touch(ctx context.Context, in Session, options ...Option) (bool, error) {
	return r.TouchAsync(ctx, in.awaited(), options...).Wait(ctx)
}

// TouchAsync starts a Touch.
func (r renewable[T]) TouchAsync(ctx context.Context, q Queue, options ...Option) Future[bool] {
	return r.touch(ctx, q, gather(options, writeOptions), nil)
}

// Touch renews a list that has ExpiresWhole, and says whether there was a live one.
func (l List[T]) Touch(ctx context.Context, in Session, options ...Option) (bool, error) {
	return l.TouchAsync(ctx, in.awaited(), options...).Wait(ctx)
}

// TouchAsync starts a Touch.
func (l List[T]) TouchAsync(ctx context.Context, q Queue, options ...Option) Future[bool] {
	return l.touch(ctx, q, gather(options, writeOptions), nil)
}

// Touch renews one entry without reading it, and says whether there was a live one. It takes [TTL].
func (m mapEntries[K, V]) Touch(ctx context.Context, in Session, mapKey K, options ...Option) (bool, error) {
	return m.TouchAsync(ctx, in.awaited(), mapKey, options...).Wait(ctx)
}

// TouchAsync starts a Touch.
func (m mapEntries[K, V]) TouchAsync(ctx context.Context, q Queue, mapKey K, options ...Option) Future[bool] {
	set, key := m.address(mapKey, options, writeOptions)
	return m.touch(ctx, q, set, key)
}

// TouchWhole renews a map that has ExpiresWhole, and says whether there was a live one.
func (m mapEntries[K, V]) TouchWhole(ctx context.Context, in Session, options ...Option) (bool, error) {
	return m.TouchWholeAsync(ctx, in.awaited(), options...).Wait(ctx)
}

// TouchWholeAsync starts a TouchWhole.
func (m mapEntries[K, V]) TouchWholeAsync(ctx context.Context, q Queue, options ...Option) Future[bool] {
	return m.touch(ctx, q, gather(options, writeOptions), nil)
}

func (s slot[T, E]) touch(ctx context.Context, q Queue, set settings, mapKey []byte) Future[bool] {
	started := s.state.address.newGroup(q, actionTouch, &set).entry(s.key, mapKey, nil).submit(ctx, q)
	return Future[bool]{started, func(_ context.Context, r result) (bool, error) {
		return r.outcome == pb.Outcome_OUTCOME_UNSPECIFIED, nil
	}}
}
