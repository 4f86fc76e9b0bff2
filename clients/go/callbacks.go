package ebbstore

import (
	"context"
	"fmt"
	"runtime/debug"
)

// A HandlerError ends a run whose handler failed. Nothing since the last commit is kept.
type HandlerError struct {
	// Subject names the record or the event.
	Subject string
	// Input and Offset are those of the record. Input is empty for an event.
	Input  string
	Offset int64
	// Cause is the handler's own error, a [*PanicError], or the [*Error] of an operation that failed.
	Cause error
}

func (e *HandlerError) Error() string {
	return fmt.Sprintf("Handling %s failed: %v", e.Subject, e.Cause)
}

// Unwrap gives the cause.
func (e *HandlerError) Unwrap() error { return e.Cause }

// A PanicError is a panic in a function that a worker called.
type PanicError struct {
	Value any
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprint("panic: ", e.Value) }

// Unwrap gives the value, if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

func panicError(value any) error { return &PanicError{value, debug.Stack()} }

// guard calls a user's function, and turns its panic into an error.
func guard(callback func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = panicError(value)
		}
	}()
	return callback()
}

// A serial calls a user's functions one after another, on goroutines that nobody needs to wait for.
// One goroutine at a time uses it.
type serial struct{ last chan struct{} }

// do queues a callback, which is dropped if ctx ends before its turn. Its error goes to fail.
func (s *serial) do(ctx context.Context, fail func(error), callback func() error) {
	previous, done := s.last, make(chan struct{})
	s.last = done
	go func() {
		defer close(done)
		if previous != nil {
			<-previous
		}
		if ctx.Err() != nil {
			return
		}
		if err := guard(callback); err != nil {
			fail(err)
		}
	}()
}

// wait returns when all callbacks have, or when ctx ends.
func (s *serial) wait(ctx context.Context) {
	if s.last != nil {
		await(ctx, s.last)
	}
}
