package ebbstore

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// A message is one request's operations, encoded, and then their results. All its operations wait on one
// channel, so that an operation needs no synchronization of its own.
type message struct {
	request []byte
	count   int
	// weight is counted against Config.MaxPendingBytes.
	weight   int
	deadline time.Time
	timer    *time.Timer

	// done is closed once the fields below are final.
	done    chan struct{}
	results []result
	// err is the answer to the operations that have no result, and mayHaveRun says whether they reached the server.
	err        *Error
	mayHaveRun bool
	// causes holds, by operation, the failure that had ended its transaction.
	causes map[int]*Error
}

// requestBuffers holds the requests of messages that were answered, which gRPC no longer reads.
var requestBuffers = sync.Pool{New: func() any { return new([]byte) }}

func newMessage(header []byte) *message {
	buffer := *requestBuffers.Get().(*[]byte)
	return &message{request: append(buffer[:0], header...), done: make(chan struct{})}
}

func (m *message) add(g *group) ticket {
	t := ticket{message: m, index: int32(m.count), count: int32(g.count), isWrite: g.action.isWrite()}
	t.isDurable = t.isWrite
	m.request = append(m.request, g.encoded...)
	m.count += g.count
	return t
}

// dropAnswered cuts the request down to the operations that have no result yet. Call it once for each sending.
func (m *message) dropAnswered(header []byte) {
	var operations [][]byte
	for rest := m.request[len(header):]; len(rest) > 0; {
		_, _, size := protowire.ConsumeField(rest)
		operations, rest = append(operations, rest[:size]), rest[size:]
	}
	unanswered := operations[len(operations)-(m.count-len(m.results)):]
	m.request = slices.Concat(header, slices.Concat(unanswered...))
}

func (m *message) finish(err *Error, mayHaveRun bool) {
	if err == nil {
		requestBuffers.Put(new(m.request))
	}
	m.request, m.err, m.mayHaveRun = nil, err, mayHaveRun
	close(m.done)
}

// A ticket is the place of a group in a message, or the reason why it has none.
type ticket struct {
	message      *message
	refusal      *Error
	index, count int32
	isWrite      bool
	// isDurable is false for a write that only a later commit can store.
	isDurable bool
	// batch is set if the operation waits for one to be sent.
	batch *Batch
	// write is set if a failure is reported elsewhere unless somebody waits.
	write *asyncWrite
}

// refuse gives the ticket of a group that is not sent.
func (g *group) refuse(err *Error) ticket { return ticket{refusal: err, count: int32(g.count)} }

// wait gives the result of a lone operation.
func (t ticket) wait(ctx context.Context) (result, error) {
	if err := t.await(ctx); err != nil {
		return result{}, err
	}
	r, err := t.answer(0)
	if err != nil {
		return result{}, err
	}
	return r, nil
}

// await returns nil once the ticket is answered.
func (t *ticket) await(ctx context.Context) *Error {
	switch {
	case t.refusal == nil && t.message == nil:
		return invalid(ErrInvalidOperation, "no operation was started")
	case t.batch != nil && !t.batch.sealed.Load():
		return invalid(ErrInvalidOperation, "a batch has no results until its function has returned")
	}
	if t.write != nil {
		t.write.beginWait()
	}
	if t.refusal == nil {
		if err := await(ctx, t.message.done); err != nil {
			if t.write != nil {
				t.write.abandonWait()
			}
			return err.withOutcome(t.isWrite)
		}
	}
	return nil
}

func (t *ticket) isAnswered() bool { return t.refusal != nil || isClosed(t.message.done) }

// answer reads one operation of a ticket that is answered.
func (t *ticket) answer(offset int) (result, *Error) {
	if t.refusal != nil {
		return result{}, t.refusal
	}
	m, index := t.message, int(t.index)+offset
	if index >= len(m.results) {
		return result{}, m.err.withOutcome(t.isDurable && m.mayHaveRun)
	}
	if m.results[index].body != bodyFailure {
		return m.results[index], nil
	}
	err := m.results[index].failure()
	if cause := m.causes[index]; cause != nil {
		err.cause = cause
		err.Message += " The failure was: " + cause.Message
	}
	return result{}, err.withOutcome(t.isDurable && err.inconclusive())
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// await waits for done, and prefers it to a context that has ended too.
func await(ctx context.Context, done <-chan struct{}) *Error {
	if isClosed(done) {
		return nil
	}
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return contextError(ctx)
	}
}
