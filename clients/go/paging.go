package ebbstore

import "iter"

// paged yields the items of one page after another, and ends after an error. fetch gets a page's token and the
// number of items before it, and gives the token of the next page.
func paged[T any](fetch func(token []byte, seen int) (items []T, next []byte, err error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var token []byte
		for seen := 0; ; {
			items, next, err := fetch(token, seen)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			if len(next) == 0 {
				return
			}
			token, seen = next, seen+len(items)
		}
	}
}

func decodeAll[M, T any](messages []M, decode func(M) (T, error)) ([]T, error) {
	items := make([]T, len(messages))
	for at, message := range messages {
		var err error
		if items[at], err = decode(message); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func convertAll[M, T any](messages []M, convert func(M) T) []T {
	items := make([]T, len(messages))
	for at, message := range messages {
		items[at] = convert(message)
	}
	return items
}
