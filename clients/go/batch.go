package ebbstore

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/codes"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

const maxRequestBytes = 16 << 20

// A Batch gathers the operations of one [Store.Batch].
type Batch struct {
	queued
	positioned
	sealed atomic.Bool

	mu       sync.Mutex
	message  *message
	hasWrite bool
	// failure is the first operation that could not be built.
	failure *Error
}

func newBatch(header []byte) *Batch {
	b := &Batch{message: newMessage(header, 0)}
	b.queued, b.positioned = queued{b}, positioned{b}
	return b
}

func (b *Batch) start(ctx context.Context, op *pb.Operation) ticket {
	encoded, err := encodeOperation(ctx, op)
	if err != nil {
		return b.refuse(err)
	}
	defer scratchBuffers.Put(encoded)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sealed.Load() {
		return ticket{refusal: closed("the batch is over: it takes no more operations, and reads one page of each range")}
	}
	if b.failure != nil {
		return ticket{refusal: b.failure}
	}
	t := b.message.add(op, *encoded)
	t.batch, b.hasWrite = b, b.hasWrite || t.isWrite
	if len(b.message.request) > maxRequestBytes {
		b.failure = invalid(ErrTooLarge, "the batch takes over %d bytes, which is the limit", maxRequestBytes)
	}
	return t
}

func (b *Batch) refuse(err *Error) ticket {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failure = cmp.Or(b.failure, err)
	return ticket{refusal: err}
}

func (b *Batch) seal() *Error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sealed.Store(true)
	return b.failure
}

func (b *Batch) run(ctx context.Context, p *pipeline, build func(*Batch) error) error {
	failure := closed("the batch was not sent, because its function failed")
	defer func() {
		b.seal()
		b.message.finish(failure, failure != nil && failure.OutcomeUnknown)
	}()
	if err := build(b); err != nil {
		return err
	}
	if failure = b.execute(ctx, p); failure != nil {
		return failure
	}
	return nil
}

func (b *Batch) execute(ctx context.Context, p *pipeline) *Error {
	if err := b.seal(); err != nil {
		return err
	}
	if err := p.flush(ctx); err != nil {
		return err
	}
	kind := reads
	if b.hasWrite {
		kind = writes
	}
	var response pb.ExecuteResponse
	if err := p.conn.exchange(ctx, "StateService/Execute", kind, b.message.request, &response); err != nil {
		return err
	}
	if len(response.Results) != b.message.count {
		return codeError(codes.Internal, "the answer does not have one result for each operation").withOutcome(b.hasWrite)
	}
	b.message.results = response.Results
	return nil
}
