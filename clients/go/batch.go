package ebbstore

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/codes"
)

const maxRequestBytes = 16 << 20

var errBatchOver = closed("the batch is over: it takes no more operations, and reads one page of each range")

// A Batch gathers the operations of one [Store.Batch].
type Batch struct {
	queued
	positioned
	pipeline *pipeline
	sealed   atomic.Bool
	late     unwaited

	mu       sync.Mutex
	message  *message
	hasWrite bool
	// failure is the first operation that could not be built.
	failure *Error
}

func newBatch(p *pipeline, guard *eventGuard) *Batch {
	// Execute names its store as Pipeline does.
	b := &Batch{pipeline: p, message: newMessage(p.header)}
	b.queued, b.positioned = queued{b, guard}, positioned{b}
	return b
}

func (b *Batch) hasClaimed(*stateAddress) bool { return false }

func (b *Batch) start(ctx context.Context, g *group) ticket {
	fault := g.fault(ctx)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sealed.Load() {
		// The batch can no longer report it, so the store does.
		return b.pipeline.unwaited.track(g.refuse(cmp.Or(fault, errBatchOver)), g)
	}
	if b.failure = cmp.Or(b.failure, fault); b.failure != nil {
		return g.refuse(cmp.Or(fault, b.failure))
	}
	t := b.message.add(g)
	t.batch, b.hasWrite = b, b.hasWrite || t.isWrite
	if len(b.message.request) > maxRequestBytes {
		b.failure = invalid(ErrTooLarge, "the batch takes over %d bytes, which is the limit", maxRequestBytes)
	}
	return b.late.track(t, g)
}

func (b *Batch) seal() *Error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sealed.Store(true)
	return b.failure
}

func (b *Batch) run(ctx context.Context, build func(*Batch) error) error {
	failure := closed("the batch was not sent, because its function failed")
	defer func() {
		b.seal()
		b.message.finish(failure, failure != nil && failure.OutcomeUnknown)
	}()
	if err := build(b); err != nil {
		return err
	}
	if failure = b.execute(ctx); failure != nil {
		return failure
	}
	return nil
}

func (b *Batch) execute(ctx context.Context) *Error {
	if err := b.seal(); err != nil {
		return err
	}
	if err := b.pipeline.flush(ctx); err != nil {
		return err
	}
	kind := reads
	if b.hasWrite {
		kind = writes
	}
	var response []byte
	if err := b.pipeline.conn.exchange(ctx, "StateService/Execute", kind, b.message.request, &response); err != nil {
		return err
	}
	results, err := appendResults(make([]result, 0, b.message.count), response, sharedResultsField)
	if err != nil {
		return err.withOutcome(b.hasWrite)
	}
	if len(results) != b.message.count {
		return codeError(codes.Internal, "the answer does not have one result for each operation").withOutcome(b.hasWrite)
	}
	b.message.results = results
	return nil
}
