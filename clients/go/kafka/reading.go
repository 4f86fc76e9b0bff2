package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	ebbstore "ebbstore.example/client"
)

// After a silence of this length, a reading checks that its topic is still there.
const silence = 2 * time.Second

var errUnwanted = errors.New("the loop over the source has ended")

// A reading goes through a partition once, from a stored position.
type reading struct {
	*source
	client cluster
	start  ebbstore.SourceStart
	yield  func(batch, error) bool

	// All below next has been read. log has the epoch of the record before it.
	next int64
	log  ebbstore.Log
	// stable is how far the partition could be read when the broker last said so.
	stable  int64
	records []Record
}

func (r *reading) run(ctx context.Context) error {
	if err := r.warn.patiently(ctx, func() error { return r.locate(ctx) }); err != nil {
		return err
	}
	// A bounded reading may end where it starts, and must have checked the log up to there.
	end := max(r.end, r.start.Position)
	if r.next < end {
		from := kgo.NoResetOffset().At(r.next)
		if r.next == r.start.Position && r.log.HasEpoch {
			from = from.WithEpoch(int32(r.log.Epoch))
		}
		r.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{r.partition.topic: {r.partition.index: from}})
	}
	for r.next < end {
		if r.next >= max(r.stable, r.start.Position) && !r.yield(batch{Position: r.next, Log: r.log}, nil) {
			return errUnwanted
		}
		if err := r.poll(ctx, end); err != nil {
			return err
		}
	}
	r.yield(batch{Position: end, Log: r.log}, nil)
	return nil
}

// locate finds where to begin, and fails if the log is not the one that the store has read.
func (r *reading) locate(ctx context.Context) error {
	info, err := r.client.describe(ctx, r.partition.topic)
	switch {
	case err != nil:
		return err
	case !isSameLog(r.start.Log.ID, info.id):
		return topicReplaced(r.partition.topic)
	case r.partition.index < 0 || r.partition.index >= info.partitions:
		return failure(ErrTopicUnsuitable, "Kafka has no %v", r.partition)
	}
	r.log, r.next = r.start.Log, r.start.Position
	r.log.ID = info.id
	if r.stable, err = r.client.offset(ctx, r.partition, lastStable); err != nil {
		return err
	}
	if r.end == presentEnd {
		r.end = r.stable
	}
	if !r.start.HasPosition {
		r.next, err = r.client.offset(ctx, r.partition, logStart)
		return err
	}
	first, err := r.checkBounds(ctx)
	if err != nil || !r.log.HasEpoch {
		return err
	}
	epochEnd, err := r.client.epochEnd(ctx, r.partition, int32(r.log.Epoch))
	if err == nil && epochEnd < 0 {
		return r.cutShort()
	}
	// A position can lie past the end of its epoch with nothing lost, if only the markers of transactions and aborted
	// records come between. So that stretch is read, and a record in it shows the loss.
	r.next = max(first, min(r.next, epochEnd))
	return err
}

// checkBounds gives the partition's first offset, and fails unless the reading can go on from its place.
func (r *reading) checkBounds(ctx context.Context) (first int64, err error) {
	if first, err = r.client.offset(ctx, r.partition, logStart); err != nil {
		return 0, err
	}
	if r.next < first {
		return 0, r.lost("Kafka has deleted offsets %d to %d. To go on without them, set the store's position to %d", r.next, first-1, first)
	}
	end, err := r.client.offset(ctx, r.partition, highWatermark)
	if err == nil && r.next > end {
		return 0, r.lost("it ends at %d, so it was cut short or created anew. Set the store's position, or drop the store", end)
	}
	return first, err
}

func (r *reading) lost(cause string, args ...any) error {
	wanted := []any{r.partition, max(r.next, r.start.Position)}
	return failure(ebbstore.ErrPositionLost, "the store needs %v from offset %d, but "+cause, append(wanted, args...)...)
}

func (r *reading) cutShort() error {
	return r.lost("the log was cut short before there, and has other records now. Set the store's position, or drop the store")
}

// poll hands on the records below end that the next fetch brings.
func (r *reading) poll(ctx context.Context, end int64) error {
	waiting, cancel := context.WithTimeout(ctx, silence)
	fetches := r.client.PollFetches(waiting)
	cancel()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	for _, fetch := range fetches {
		for _, topic := range fetch.Topics {
			// franz-go fetches by the id that it found first, so one fetch never has the records of two topics.
			if !isSameLog(r.log.ID, logID(topic.TopicID)) {
				return topicReplaced(r.partition.topic)
			}
			for _, fetched := range topic.Partitions {
				if err := r.take(fetched.Records, end); err != nil {
					return err
				}
				if fetched.Err != nil {
					return r.explain(ctx, fetched.Err)
				}
				r.stable = fetched.LastStableOffset
			}
		}
	}
	return nil
}

// take yields a batch for each leader epoch among the records.
func (r *reading) take(records []*kgo.Record, end int64) error {
	for _, record := range records {
		if record.Offset >= end {
			r.next = end
			break
		}
		log := ebbstore.Log{ID: r.log.ID, Epoch: uint32(max(record.LeaderEpoch, 0)), HasEpoch: record.LeaderEpoch >= 0}
		if log != r.log && !r.flush() {
			return errUnwanted
		}
		if !record.Attrs.IsControl() {
			if record.Offset < r.start.Position {
				return r.cutShort()
			}
			r.records = append(r.records, Record{Offset: record.Offset, Value: record})
		}
		r.next, r.log = record.Offset+1, log
	}
	if !r.flush() {
		return errUnwanted
	}
	return nil
}

func (r *reading) flush() (isWanted bool) {
	isWanted = len(r.records) == 0 || r.yield(batch{Records: r.records, Log: r.log}, nil)
	clear(r.records)
	r.records = r.records[:0]
	return isWanted
}

// explain gives the error that ends the reading after a poll has failed or timed out, or nil if it can go on.
func (r *reading) explain(ctx context.Context, cause error) error {
	if _, ok := errors.AsType[*kgo.ErrDataLoss](cause); ok {
		return r.cutShort()
	}
	isOutOfRange := errors.Is(cause, kerr.OffsetOutOfRange)
	err := r.warn.patiently(ctx, func() error {
		_, err := r.client.describeAgain(ctx, r.partition.topic, r.log.ID)
		if err == nil && isOutOfRange {
			_, err = r.checkBounds(ctx)
		}
		return err
	})
	switch failed := failedTo(cause, "read %v", r.partition); {
	case err != nil || errors.Is(cause, context.DeadlineExceeded):
		return err
	case isOutOfRange:
		return r.cutShort()
	case !isPassing(cause):
		return failed
	default:
		r.warn(failed)
		return nil
	}
}
