package ebbstore

import (
	"cmp"
	"time"
)

// The field numbers in this file are those of operation.proto.

const windowEntriesField = 3

// Bounds are the time that a window covers. Start is included, and End is not.
type Bounds struct{ Start, End time.Time }

// A ClosedWindow reports a window that has closed. Its state's Closed method decodes the content.
type ClosedWindow struct {
	Key, Namespace string
	State          string
	Bounds
	// Late says that a write within the allowed lateness has fired it. It replaces earlier events for this time.
	Late bool

	encoded []byte
}

// A Window is a closed window with its content: an aggregate, or a list's elements in time order.
type Window[T any] struct {
	Key, Namespace string
	Bounds
	// Late says that a write within the allowed lateness has fired it. It replaces earlier events for this time.
	Late  bool
	Value T
}

// A WindowedState is a [*WindowedFoldState] or a [*WindowedListState], whose windows hold a T.
type WindowedState[T any] interface {
	Declaration
	Name() string
	Closed(Event) (window Window[T], ok bool, err error)
	// readContent decodes the entries of an encoded ClosedWindow.
	readContent(window []byte) (T, error)
}

func closedOf[T any](state WindowedState[T], event Event) (window Window[T], ok bool, err error) {
	if event.Window == nil || event.Window.State != state.Name() || event.Window.encoded == nil {
		return window, false, nil
	}
	window, err = windowOf(state, *event.Window)
	return window, err == nil, err
}

func windowOf[T any](state WindowedState[T], closed ClosedWindow) (Window[T], error) {
	value, err := state.readContent(closed.encoded)
	return Window[T]{closed.Key, closed.Namespace, closed.Bounds, closed.Late, value}, err
}

// readClosedWindow gives the state's name apart, so that a worker need not copy it.
func readClosedWindow(encoded []byte) (closed ClosedWindow, state []byte, err *Error) {
	closed.encoded = encoded
	fields := wireReader{rest: encoded}
	for err == nil && fields.next() {
		switch fields.field {
		case 1:
			state = fields.bytes
		case 2:
			var bounds storedBounds
			bounds, err = readBounds(fields.bytes)
			closed.Bounds = bounds.times()
		case 4:
			closed.Late = fields.number != 0
		}
	}
	return closed, state, cmp.Or(err, fields.err)
}

// storedBounds are the Bounds of the contract. No window is empty, so the zero value stands for none.
type storedBounds struct{ startMs, endMs int64 }

func readBounds(encoded []byte) (bounds storedBounds, err *Error) {
	fields := wireReader{rest: encoded}
	for fields.next() {
		switch fields.field {
		case 1:
			bounds.startMs = int64(fields.number)
		case 2:
			bounds.endMs = int64(fields.number)
		}
	}
	return bounds, fields.err
}

func (b storedBounds) times() Bounds {
	if b == (storedBounds{}) {
		return Bounds{}
	}
	return Bounds{time.UnixMilli(b.startMs), time.UnixMilli(b.endMs)}
}
