package ebbstore

import (
	"context"
	"errors"
	"time"
)

// A TransactionalSink gets each output exactly once and in order, whatever crashes. Outputs commit to the store's
// outbox, and are published from there. docs/guides/exactly-once.md has the rules.
type TransactionalSink[T any] interface {
	// Encode gives what the outbox keeps of an output. The worker fills in the ID. It returns [ErrSkip] to leave the
	// output out, and any other error ends the run.
	Encode(ctx context.Context, output Output[T]) (OutboxMessage, error)
	// Open is called after each claim. It must fence the store's earlier publishers first, and then read the last
	// marker that one of them has stored, or "" if there is none. It must return when ctx ends.
	Open(ctx context.Context, store string) (publisher Publisher, marker string, err error)
}

// A Publisher writes one store's outputs for the length of one claim. Its methods are called one at a time, while
// handlers, other sinks and hooks go on.
type Publisher interface {
	// Publish stores the messages and the marker, all or nothing. It must return when ctx ends. After an error it is
	// not called again.
	Publish(ctx context.Context, messages []OutboxMessage, marker string) error
	Close()
}

// ErrSinkUnavailable, in the chain of an error of Open or Publish, says that the error may pass. The worker then
// claims again, for as long as it takes. Any other error ends the run.
var ErrSinkUnavailable = errors.New("ebbstore: the sink is unavailable")

// MaxOutboxMessageBytes is the largest [OutboxMessage.Size] that an outbox takes.
const MaxOutboxMessageBytes = 3_000_000

// An OutboxMessage is an encoded output. Workers in all languages share its form.
type OutboxMessage struct {
	// ID is that of the output.
	ID string
	// Destination says where it goes, such as a topic.
	Destination string
	// Key and Value stay nil or empty, as they were given.
	Key, Value []byte
	// Time is kept in milliseconds, and is zero if there is none.
	Time    time.Time
	Headers []OutboxHeader
}

// An OutboxHeader is a named value that travels with a message.
type OutboxHeader struct {
	Name  string
	Value []byte
}
