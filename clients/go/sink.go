package ebbstore

import (
	"context"
	"time"

	"ebbstore.example/client/internal/deepcopy"
)

// An Output is a value that a handler emitted.
type Output[T any] struct {
	// ID is the same when a replay gives this output again, and different for any other.
	ID string
	// Key is the one that was being handled. Broadcast and rejected records have none.
	Key    string
	HasKey bool
	// Time is the event time, or zero if there is none.
	Time  time.Time
	Value T
}

// A Sink gets a transaction's outputs just before it commits, and must return only once they are safe. Its error
// ends the run. A worker calls its sinks and hooks one at a time.
type Sink[T any] func(ctx context.Context, outputs []Output[T]) error

// A SideOutput names a further stream of outputs, with a type and a sink of its own. The name must not be empty.
type SideOutput[T any] string

// Emit does what [Context.Emit] does, for this side output. It fails the handler if the worker has no sink for it.
func (s SideOutput[T]) Emit(c Scope, value T) error {
	return emit(c.scope(), s, string(s), value)
}

// To pairs the side output with its sink, for [WorkerOptions].
func (s SideOutput[T]) To(sink Sink[T]) SideSink {
	return SideSink{s, string(s), func(r *run, outputs []Output[any]) error {
		return sink(r.ctx, convertAll(outputs, typed[T]))
	}}
}

func typed[T any](o Output[any]) Output[T] {
	return Output[T]{o.ID, o.Key, o.HasKey, o.Time, valueOf[T](o)}
}

func valueOf[T any](output Output[any]) T {
	if output.Value == nil {
		return *new(T)
	}
	return output.Value.(T)
}

// A SideSink is a side output with its sink. [SideOutput.To] makes one.
type SideSink struct {
	// output is the SideOutput, whose type tells apart two of one name.
	output any
	name   string
	write  func(*run, []Output[any]) error
}

// An emitted is an output that waits for the server to name it. The main output is the side output without a name.
type emitted struct {
	sink string
	Output[any]
}

func emit[T any](c *invocation, output any, name string, value T) error {
	copied := deepcopy.Of(value)
	r := c.runner
	r.mu.Lock()
	defer r.mu.Unlock()
	var fault *Error
	if !r.run.worker.hasSink(output) {
		fault = invalid(ErrInvalidOperation, "the worker has no sink for the output %q of type %T", name, value)
	}
	if err := r.admit(c, true, fault); err != nil {
		return err
	}
	r.outputs = append(r.outputs, emitted{name, Output[any]{Key: c.key, HasKey: c.hasKey, Value: copied}})
	return nil
}
