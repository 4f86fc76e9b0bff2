package ebbstore

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

const (
	// The server ends a stream at a request over 16 MiB, which would fail an operation's neighbours too.
	maxOperationBytes = 15 << 20
	// Execute, Pipeline and Own requests all have their operations in this field.
	operationsField = 2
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
	results []*pb.Result
	// err is the answer to the operations that have no result, and mayHaveRun says whether they reached the server.
	err        *Error
	mayHaveRun bool
	// causes holds, by operation, the failure that had ended its transaction.
	causes map[int]*pb.Failure
}

func newMessage(header []byte, capacityBytes int) *message {
	return &message{request: append(make([]byte, 0, capacityBytes), header...), done: make(chan struct{})}
}

func (m *message) add(op *pb.Operation, encoded []byte) ticket {
	m.request = protowire.AppendTag(m.request, operationsField, protowire.BytesType)
	m.request = protowire.AppendBytes(m.request, encoded)
	m.count++
	t := ticket{message: m, index: int32(m.count - 1)}
	t.isWrite = isWrite(op)
	t.isDurable = t.isWrite
	return t
}

func isWrite(op *pb.Operation) bool {
	switch op.Action.(type) {
	case *pb.Operation_Get, *pb.Operation_Range, *pb.Operation_Expect, *pb.Operation_PollEvents, *pb.Operation_Rollback:
		return false
	}
	return true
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
	m.request, m.err, m.mayHaveRun = nil, err, mayHaveRun
	close(m.done)
}

var scratchBuffers = sync.Pool{New: func() any { return new([]byte) }}

// encodeOperation runs before any lock is taken. Put the buffer back in scratchBuffers after use.
func encodeOperation(ctx context.Context, op *pb.Operation) (*[]byte, *Error) {
	if ctx.Err() != nil {
		return nil, contextError(ctx)
	}
	buffer := scratchBuffers.Get().(*[]byte)
	var err error
	if *buffer, err = (proto.MarshalOptions{}).MarshalAppend((*buffer)[:0], op); err != nil {
		return nil, invalid(ErrInvalidOperation, "%v", err)
	}
	if len(*buffer) > maxOperationBytes {
		return nil, invalid(ErrTooLarge, "the operation takes %d bytes, and the limit is %d", len(*buffer), maxOperationBytes)
	}
	return buffer, nil
}

// A ticket is an operation's place in a message, or the reason why it has none.
type ticket struct {
	message *message
	refusal *Error
	index   int32
	isWrite bool
	// isDurable is false for a write that only a later commit can store.
	isDurable bool
	// batch is set if the operation waits for one to be sent.
	batch *Batch
	// write is set if a failure is reported elsewhere unless somebody waits.
	write *asyncWrite
}

func (t ticket) wait(ctx context.Context) (*pb.Result, error) {
	switch {
	case t.refusal == nil && t.message == nil:
		return nil, invalid(ErrInvalidOperation, "no operation was started")
	case t.batch != nil && !t.batch.sealed.Load():
		return nil, invalid(ErrInvalidOperation, "a batch has no results until its function has returned")
	}
	if t.write != nil {
		t.write.beginWait()
	}
	if t.refusal == nil {
		if err := await(ctx, t.message.done); err != nil {
			if t.write != nil {
				t.write.abandonWait()
			}
			return nil, err.withOutcome(t.isWrite)
		}
	}
	result, err := t.answer()
	if err != nil {
		return nil, err
	}
	return result, nil
}

func (t ticket) isAnswered() bool { return t.refusal != nil || isClosed(t.message.done) }

// answer reads a ticket that is answered.
func (t ticket) answer() (*pb.Result, *Error) {
	if t.refusal != nil {
		return nil, t.refusal
	}
	m := t.message
	if int(t.index) >= len(m.results) {
		return nil, m.err.withOutcome(t.isDurable && m.mayHaveRun)
	}
	result := m.results[t.index]
	failure := result.GetFailure()
	if failure == nil {
		return result, nil
	}
	err := failureError(failure)
	if cause := m.causes[int(t.index)]; cause != nil {
		err.cause = failureError(cause)
		err.Message += " The failure was: " + cause.Message
	}
	return nil, err.withOutcome(t.isDurable && err.inconclusive())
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
	if ctx.Done() == nil {
		<-done
		return nil
	}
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
