package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	ebbstore "ebbstore.example/client"
)

// How long a publisher that has failed for good tries to abort, so that readers need not wait for the timeout.
const abortTimeout = 2 * time.Second

// interrupted has the errors of a transaction that has timed out or was fenced, or whose outcome is unknown. A fenced
// worker claims again too, and hears from its server whether it has been replaced.
var interrupted = []error{
	kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.InvalidProducerIDMapping, kerr.UnknownProducerID,
	kerr.OutOfOrderSequenceNumber, kerr.InvalidTxnState, kerr.TransactionAbortable, kerr.ConcurrentTransactions,
	kerr.TransactionCoordinatorFenced, kerr.OperationNotAttempted, kerr.UnknownServerError,
}

// markOutage has the worker claim again, unless a broker or this package has refused for good.
func markOutage(err error) error {
	_, isRefusal := errors.AsType[refusal](err)
	answer, isAnswer := errors.AsType[*kerr.Error](err)
	if isRefusal || !errors.Is(err, ErrFailed) || isAnswer && !answer.Retriable && !isAny(err, interrupted...) {
		return err
	}
	return fmt.Errorf("%w: %w", ebbstore.ErrSinkUnavailable, err)
}

// transactional is a sink as an [ebbstore.TransactionalSink].
type transactional[O any] struct{ sink *Sink[O] }

func (t transactional[O]) Encode(ctx context.Context, output ebbstore.Output[O]) (ebbstore.OutboxMessage, error) {
	m, err := t.sink.encode(output)
	if err == nil && m.Size() > ebbstore.MaxOutboxMessageBytes {
		cause := failure(ebbstore.ErrTooLarge, "an outbox takes messages of up to %d bytes", ebbstore.MaxOutboxMessageBytes)
		err = cmp.Or(t.sink.giveUp(ctx, m, cause), ebbstore.ErrSkip)
	}
	return m, err
}

func (t transactional[O]) Open(ctx context.Context, store string) (ebbstore.Publisher, string, error) {
	id := cmp.Or(t.sink.options.TransactionalIDPrefix, "ebbstore") + "." + store
	producer, err := t.sink.settings.connect(kgo.TransactionalID(id))
	if err != nil {
		return nil, "", err
	}
	p := &publisher{producer, t.sink.progress, id}
	marker, err := p.takeOver(ctx)
	if err != nil {
		p.close()
		return nil, "", markOutage(err)
	}
	return p, marker, nil
}

// A publisher writes one store's outputs and markers in transactions.
type publisher struct {
	*producer
	progress *progress
	id       string
}

// takeOver fences earlier publishers, which also settles their transactions, and only then reads the marker.
func (p *publisher) takeOver(ctx context.Context) (marker string, err error) {
	if _, err := call(ctx, p.identity); err != nil {
		return "", failedTo(err, "take over the transactional id %q", p.id)
	}
	return p.progress.markerOf(ctx, p.cluster, p.id)
}

// An identity is a producer's id and epoch.
type identity [2]int64

func (p *publisher) identity(ctx context.Context) (identity, error) {
	id, epoch, err := p.ProducerID(ctx)
	return identity{id, int64(epoch)}, err
}

func (p *publisher) Publish(ctx context.Context, messages []ebbstore.OutboxMessage, marker string) error {
	err := markOutage(p.inTime(ctx, func(ctx context.Context) error { return p.transact(ctx, messages, marker) }))
	if err != nil && !errors.Is(err, ebbstore.ErrSinkUnavailable) {
		ctx, cancel := context.WithTimeout(ctx, abortTimeout)
		defer cancel()
		p.EndTransaction(ctx, kgo.TryAbort)
	}
	return err
}

func (p *publisher) transact(ctx context.Context, messages []ebbstore.OutboxMessage, marker string) error {
	began, err := p.identity(ctx)
	if err == nil {
		err = p.BeginTransaction()
	}
	if err != nil {
		return failedTo(err, "begin a transaction of %q", p.id)
	}
	if err := p.send(ctx, messages); err != nil {
		return err
	}
	topic := p.progress.partition.topic
	failures, err := p.produce(ctx, []kgo.Record{{Topic: topic, Key: []byte(p.id), Value: []byte(marker)}})
	if err := errors.Join(append(failures, err)...); err != nil {
		return failedTo(err, "write the marker of %q to topic %q", p.id, topic)
	}
	// franz-go mends some faults by taking a new epoch, which aborts what was written until then.
	now, err := p.identity(ctx)
	if err == nil && now != began {
		err = kerr.InvalidProducerEpoch
	}
	if err == nil {
		err = p.EndTransaction(ctx, kgo.TryCommit)
	}
	return failedTo(err, "commit a transaction of %q", p.id)
}

func (p *publisher) Close() { p.close() }
