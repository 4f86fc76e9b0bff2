package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	ebbstore "ebbstore.example/client"
)

const (
	defaultDeliveryTimeout = 5 * time.Minute
	// An open transaction of a dead member holds up readers for this long.
	defaultTransactionTimeout = 20 * time.Second
	// Bounds the memory that franz-go's records take.
	roundMessages = 16_384
)

// producerSettings are what all producers of one sink share.
type producerSettings struct {
	kafka       []kgo.Opt
	warn        warner
	partitioner partitioner
	timeout     time.Duration
	giveUp      func(context.Context, ebbstore.OutboxMessage, error) error
}

// A producer writes messages in order, and finds those that are too large. One goroutine at a time uses it, and
// closes it after an error.
//
// It sends in rounds, and nothing leaves until a whole round is queued. If the broker refuses a batch, franz-go fails
// all that is queued behind it for that partition. So no message overtakes one that has to be sent again.
type producer struct {
	cluster
	*producerSettings
	// known has the topics whose partitions franz-go has loaded.
	known map[string]bool
}

func (s *producerSettings) connect(more ...kgo.Opt) (*producer, error) {
	given := append([]kgo.Opt{kgo.TransactionTimeout(defaultTransactionTimeout)}, s.kafka...)
	client, err := connect(given, s.warn, append(more,
		kgo.RecordPartitioner(s.partitioner), kgo.ManualFlushing(), kgo.MaxBufferedRecords(roundMessages), kgo.MaxBufferedBytes(0),
		// franz-go counts from a record's time, so an old one would have timed out before it is sent.
		kgo.RecordDeliveryTimeout(0),
	)...)
	return &producer{client, s, map[string]bool{}}, err
}

// inTime ends a write at the delivery timeout.
func (s *producerSettings) inTime(ctx context.Context, write func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("%w, after %v", kgo.ErrRecordTimeout, s.timeout))
	defer cancel()
	return write(ctx)
}

func (p *producer) send(ctx context.Context, messages []ebbstore.OutboxMessage) error {
	for round := range slices.Chunk(messages, roundMessages) {
		for len(round) > 0 {
			count := p.countQueueable(round)
			if err := p.sendRound(ctx, round[:count]); err != nil {
				return err
			}
			round = round[count:]
		}
	}
	return nil
}

// countQueueable ends a round at the first message for a new topic. franz-go queues those only once it has the
// topic's partitions, by when it is already sending.
func (p *producer) countQueueable(messages []ebbstore.OutboxMessage) int {
	for at := range messages {
		if topic := messages[at].Destination; (at == 0 || topic != messages[at-1].Destination) && !p.known[topic] {
			p.known[topic] = true
			return at + 1
		}
	}
	return len(messages)
}

// sendRound halves what is refused for its size, until each message is either written or refused alone.
func (p *producer) sendRound(ctx context.Context, messages []ebbstore.OutboxMessage) error {
	failures, err := p.produce(ctx, recordsOf(messages))
	if err != nil {
		return failedTo(err, "write to topic %q", messages[0].Destination)
	}
	var refused []ebbstore.OutboxMessage
	for at, err := range failures {
		if isAny(err, kerr.MessageTooLarge, kerr.RecordListTooLarge) {
			refused = append(refused, messages[at])
		} else if err != nil {
			return failedTo(err, "write output %s to topic %q", messages[at].ID, messages[at].Destination)
		}
	}
	switch half := len(refused) / 2; {
	case len(refused) == 0:
		return nil
	case len(refused) == 1:
		return p.giveUp(ctx, refused[0], errors.Join(failures...))
	default:
		if err := p.sendRound(ctx, refused[:half]); err != nil {
			return err
		}
		return p.sendRound(ctx, refused[half:])
	}
}

// produce gives each record's error, or none if all are written. Its own error says that ctx has ended.
func (p *producer) produce(ctx context.Context, records []kgo.Record) ([]error, error) {
	// franz-go calls promises one at a time, and all of them before Flush succeeds.
	failed := map[*kgo.Record]error{}
	promise := func(record *kgo.Record, err error) {
		if err != nil {
			failed[record] = err
		}
	}
	for at := range records {
		p.Produce(context.Background(), &records[at], promise)
	}
	if p.Flush(ctx) != nil {
		return nil, context.Cause(ctx)
	}
	if len(failed) == 0 {
		return nil, nil
	}
	failures := make([]error, len(records))
	for at := range records {
		failures[at] = failed[&records[at]]
	}
	return failures, nil
}

// recordsOf allocates for all messages together.
func recordsOf(messages []ebbstore.OutboxMessage) []kgo.Record {
	headerCount, idBytes := len(messages), 0
	for at := range messages {
		headerCount, idBytes = headerCount+len(messages[at].Headers), idBytes+len(messages[at].ID)
	}
	records, headers, ids := make([]kgo.Record, len(messages)), make([]kgo.RecordHeader, 0, headerCount), make([]byte, 0, idBytes)
	now := time.Now()
	for at := range messages {
		m := &messages[at]
		for _, header := range m.Headers {
			headers = append(headers, kgo.RecordHeader{Key: header.Name, Value: header.Value})
		}
		ids = append(ids, m.ID...)
		headers = append(headers, kgo.RecordHeader{Key: IDHeader, Value: ids})
		records[at] = kgo.Record{Topic: m.Destination, Key: m.Key, Value: m.Value, Timestamp: m.Time, Headers: slices.Clip(headers)}
		if m.Time.IsZero() {
			records[at].Timestamp = now
		}
		headers, ids = headers[len(headers):], ids[len(ids):]
	}
	return records
}
