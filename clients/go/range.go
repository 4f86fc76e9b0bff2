package ebbstore

import (
	"context"
	"iter"
	"time"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// A Page is a part of a list or a map. It can be short, or empty, and still have a next one.
type Page[E any] struct {
	Entries []E
	// Next is the token of the next page, and empty at the end.
	Next []byte
	// AsOf is as in [Entry].
	AsOf time.Time
}

// A Range reads a list, a map or a part of a map. Its methods take [Since], [Before], [Reverse], [Limit] and
// [PageSize], besides the options of a get.
type Range[T, E any] struct {
	source   slot[T, E]
	from, to []byte
	// err is what is wrong with the bounds.
	err *Error
}

// request asks for a page. It asks only for what the limit leaves, since a read can renew what it returns.
func (r Range[T, E]) request(ctx context.Context, q Queue, set settings, token []byte, seen int, countOnly bool) ticket {
	set.fail(r.err)
	limit := set.pageSize
	if left := set.limit - uint32(seen); set.has(optionLimit) && (limit == 0 || left < limit) {
		limit = left
	}
	page := pb.Range{
		FromMapKey: r.from, ToMapKey: r.to, Reverse: set.has(optionReverse), Limit: limit, PageToken: token, CountOnly: countOnly,
	}
	if set.has(optionSince) {
		page.FromTimeMs = &set.sinceMs
	}
	if set.has(optionBefore) {
		page.ToTimeMs = &set.beforeMs
	}
	return r.source.state.address.newGroup(q, actionRange, &set).page(r.source.key, &page).submit(ctx, q)
}

// nextToken is empty if the page is the last, or reaches the limit after the seen entries before it.
func nextToken(page storedPage, set settings, seen int) []byte {
	if set.has(optionLimit) && uint32(seen+page.entries) >= set.limit {
		return nil
	}
	return page.nextToken
}

// readPage decodes the page of a result, and its entries.
func (r Range[T, E]) readPage(answer result) ([]E, storedPage, error) {
	page, err := answer.page()
	if err != nil {
		return nil, page, err
	}
	entries, err := appendEntries(nil, page, r.source.state.readEntry)
	return entries, page, err
}

// All yields the entries in order, and fetches them a page at a time. It ends after an error.
func (r Range[T, E]) All(ctx context.Context, in Session, options ...Option) iter.Seq2[E, error] {
	set := gather(options, rangeOptions)
	return paged(func(token []byte, seen int) ([]E, []byte, error) {
		result, err := r.request(ctx, in, set, token, seen, false).wait(ctx)
		if err != nil {
			return nil, nil, err
		}
		entries, page, err := r.readPage(result)
		return entries, nextToken(page, set, seen), err
	})
}

// Values gives all the values at once.
func (r Range[T, E]) Values(ctx context.Context, in Session, options ...Option) ([]T, error) {
	return r.ValuesAsync(ctx, in, options...).Wait(ctx)
}

// ValuesAsync starts a Values. Pages after the first are fetched by Wait, which a batch refuses with [ErrClosed].
func (r Range[T, E]) ValuesAsync(ctx context.Context, q Queue, options ...Option) Future[[]T] {
	set := gather(options, rangeOptions)
	return Future[[]T]{r.request(ctx, q, set, nil, 0, false), func(ctx context.Context, first result) ([]T, error) {
		var values []T
		err := r.follow(ctx, q, set, first, false, func(page storedPage) (err error) {
			values, err = appendEntries(values, page, r.source.state.readValue)
			return err
		})
		if err != nil {
			return nil, err
		}
		return values, nil
	}}
}

// Count says how many entries are live. It renews nothing, and takes only [Since], [Before] and the options of a get.
func (r Range[T, E]) Count(ctx context.Context, in Session, options ...Option) (int, error) {
	return r.CountAsync(ctx, in, options...).Wait(ctx)
}

// CountAsync starts a Count. Pages after the first are fetched by Wait, which a batch refuses with [ErrClosed].
func (r Range[T, E]) CountAsync(ctx context.Context, q Queue, options ...Option) Future[int] {
	set := gather(options, countOptions)
	return Future[int]{r.request(ctx, q, set, nil, 0, true), func(ctx context.Context, first result) (int, error) {
		total := 0
		err := r.follow(ctx, q, set, first, true, func(page storedPage) error {
			total += page.count
			return nil
		})
		if err != nil {
			return 0, err
		}
		return total, nil
	}}
}

// follow visits the page of a result, and those after it.
func (r Range[T, E]) follow(ctx context.Context, q Queue, set settings, answer result, countOnly bool, visit func(storedPage) error) error {
	for seen := 0; ; {
		page, err := answer.page()
		if err == nil {
			err = visit(page)
		}
		token := nextToken(page, set, seen)
		if err != nil || len(token) == 0 {
			return err
		}
		seen += page.entries
		if answer, err = r.request(ctx, q, set, token, seen, countOnly).wait(ctx); err != nil {
			return err
		}
	}
}

// Page gives one page, for callers that keep the token themselves. The first page has a nil token.
func (r Range[T, E]) Page(ctx context.Context, in Session, token []byte, options ...Option) (Page[E], error) {
	return r.PageAsync(ctx, in, token, options...).Wait(ctx)
}

// PageAsync starts a Page.
func (r Range[T, E]) PageAsync(ctx context.Context, q Queue, token []byte, options ...Option) Future[Page[E]] {
	started := r.request(ctx, q, gather(options, rangeOptions), token, 0, false)
	return Future[Page[E]]{started, func(_ context.Context, answer result) (Page[E], error) {
		entries, page, err := r.readPage(answer)
		return Page[E]{entries, page.nextToken, timeOf(page.asOfMs)}, err
	}}
}
