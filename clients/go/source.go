package ebbstore

import (
	"context"
	"iter"
	"time"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

const (
	batchRecords = 1024
	// The pause before a source that had nothing is asked again.
	pollPause = 5 * time.Millisecond
)

// A Record is one element of a log. Offsets rise, and may have gaps.
type Record[Raw any] struct {
	Offset int64
	Value  Raw
}

// A SourceBatch holds any number of records. One without records says that the source has nothing more for now,
// which lets other inputs go ahead.
type SourceBatch[Raw any] struct {
	// Records may be reused once the batch has been yielded, but not what their values refer to.
	Records []Record[Raw]
	// Position, in a batch without records, says that no record is left below it. The stored position moves there.
	Position int64
}

// A Source is one ordered log that can be read again, such as a file or a partition. Its errors end the run.
type Source[Raw any] struct {
	// Read is called after each claim, once the reading before it has returned. position is the lowest offset that is
	// wanted, and 0 at first. The sequence ends if the log does, and must end when ctx does.
	Read func(ctx context.Context, position int64) iter.Seq2[SourceBatch[Raw], error]
	// Committed, if set, is called after each commit that moved the position. Read may be running meanwhile.
	Committed func(ctx context.Context, position int64) error
}

// SliceSource gives a finished source, whose offsets are the indexes of the values.
func SliceSource[Raw any](values []Raw) Source[Raw] {
	return Source[Raw]{Read: func(_ context.Context, position int64) iter.Seq2[SourceBatch[Raw], error] {
		return func(yield func(SourceBatch[Raw], error) bool) {
			for offset := position; offset < int64(len(values)); {
				var batch SourceBatch[Raw]
				for ; offset < int64(len(values)) && len(batch.Records) < batchRecords; offset++ {
					batch.Records = append(batch.Records, Record[Raw]{offset, values[offset]})
				}
				if !yield(batch, nil) {
					return
				}
			}
		}
	}}
}

// A Feed is an input with its source. [Input.From] makes one.
type Feed struct {
	input     any
	read      func(r *run, input uint32, position int64) error
	committed func(context.Context, int64) error
}

// From pairs the input with its source, for [WorkerOptions].
func (in *Input[Raw, T, O]) From(source Source[Raw]) Feed {
	return Feed{in, func(r *run, input uint32, start int64) error {
		position, isCaughtUp := start, false
		for batch, err := range source.Read(r.ctx, start) {
			if err != nil {
				return err
			}
			wanted := batch.Records
			for len(wanted) > 0 && wanted[0].Offset < start {
				wanted = wanted[1:]
			}
			for credit := &r.credits[input]; len(wanted) > 0; {
				if !credit.wait(r.ctx) {
					return nil
				}
				sent := in.send(r, input, atMost(wanted, batchRecords))
				credit.records -= sent
				position, isCaughtUp, wanted = wanted[sent-1].Offset+1, false, wanted[sent:]
			}
			if len(batch.Records) == 0 {
				if batch.Position > position {
					position = batch.Position
					r.outbox.sendRecords(&pb.Records{Input: input, CaughtUp: true, Position: &position})
				} else if !isCaughtUp {
					r.outbox.sendRecords(&pb.Records{Input: input, CaughtUp: true})
				}
				isCaughtUp = true
				time.Sleep(pollPause)
			}
			if r.ctx.Err() != nil {
				return nil
			}
		}
		// A sequence also ends when its context does, which is not the end of the log.
		if r.ctx.Err() == nil {
			r.outbox.sendRecords(&pb.Records{Input: input, Ended: true})
		}
		return nil
	}, source.Committed}
}

// A credit counts the records that the server has asked of an input.
type credit struct {
	records int
	pulls   chan int
}

// add never waits, since the channel holds one sum. Only one goroutine calls it.
func (c *credit) add(records int) {
	select {
	case earlier := <-c.pulls:
		records += earlier
	default:
	}
	c.pulls <- records
}

// wait returns once the credit is above 0. It gives false if ctx ends first.
func (c *credit) wait(ctx context.Context) bool {
	for c.records <= 0 {
		select {
		case pulled := <-c.pulls:
			c.records += pulled
		case <-ctx.Done():
			return false
		}
	}
	return true
}
