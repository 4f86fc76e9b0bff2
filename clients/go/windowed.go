package ebbstore

import "context"

// A WindowedFoldState folds terms of type N into one result of type T for each key and window.
type WindowedFoldState[N Number, T any] struct{ *state[T, Entry[T]] }

// NewWindowedReducingState declares a sum, a minimum or a maximum for each key and window. To count, add 1 to a sum.
func NewWindowedReducingState[N Number](name string, reducer Reducer, windows Windowing) *WindowedFoldState[N, N] {
	return &WindowedFoldState[N, N]{newWindowedState(reducingDescriptor[N](name, reducer), windows.closing(), readNumber[N])}
}

// NewWindowedStatsState declares [Stats] for each key and window.
func NewWindowedStatsState(name string, windows Windowing) *WindowedFoldState[float64, Stats] {
	return &WindowedFoldState[float64, Stats]{newWindowedState(statsDescriptor(name), windows.closing(), readStats)}
}

// Key gives the windows of a key, which may be any bytes.
func (s *WindowedFoldState[N, T]) Key(key string) WindowedFold[N, T] {
	return WindowedFold[N, T]{singleAt(s.state, key)}
}

// Closed decodes the window that the event reports. ok is false for any other event, or one of another state.
func (s *WindowedFoldState[N, T]) Closed(event Event) (window Window[T], ok bool, err error) {
	return closedOf(s, event)
}

func (s *WindowedFoldState[N, T]) readContent(window []byte) (T, error) {
	fields := wireReader{rest: window}
	fields.seek(windowEntriesField)
	return readEncoded(fields.bytes, nil, s.readValue)
}

// A WindowedFold is a [WindowedFoldState] under one key. Of the windows that hold its time, a get reads the one that
// ends first.
type WindowedFold[N Number, T any] struct{ single[T] }

// Add folds a term into the windows that hold its time. It gives [Late] if none of them takes it.
func (f WindowedFold[N, T]) Add(ctx context.Context, in Session, term N, options ...Option) (Outcome, error) {
	return f.AddAsync(ctx, in.awaited(), term, options...).Wait(ctx)
}

// AddAsync starts an Add.
func (f WindowedFold[N, T]) AddAsync(ctx context.Context, q Queue, term N, options ...Option) Future[Outcome] {
	return Future[Outcome]{add(ctx, q, f.slot, gather(options, writeOptions), nil, term), readOutcome}
}

// A WindowedListState gathers the elements of each key and window, in time order.
type WindowedListState[T any] struct {
	*state[T, Entry[T]]
	codec Codec[T]
}

// NewWindowedListState declares a list for each key and window.
func NewWindowedListState[T any](name string, codec Codec[T], windows Windowing) *WindowedListState[T] {
	return &WindowedListState[T]{newWindowedState(listDescriptor(name, codec.Name, 0), windows.closing(), codec.readValue), codec}
}

// Key gives the windows of a key, which may be any bytes.
func (s *WindowedListState[T]) Key(key string) WindowedList[T] {
	return WindowedList[T]{appendableAt(s.state, key, &s.codec)}
}

// Closed decodes the window that the event reports. ok is false for any other event, or one of another state.
func (s *WindowedListState[T]) Closed(event Event) (window Window[[]T], ok bool, err error) {
	return closedOf(s, event)
}

func (s *WindowedListState[T]) readContent(window []byte) ([]T, error) {
	return appendEach(nil, window, windowEntriesField, nil, s.readValue)
}

// A WindowedList is a [WindowedListState] under one key. Its ranges read the elements of all windows that are not gone.
type WindowedList[T any] struct{ appendable[T] }
