package ebbstore

import (
	"context"
	"iter"
	"time"
	"unicode/utf8"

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
	// Log is stored with the position, if the source knows it. All records of a batch have the same epoch.
	Log Log
}

// A Log tells a source's log from another of the same name, and from itself before it was cut short.
type Log struct {
	// ID is UTF-8 text of up to 256 bytes, or empty if it is not known. The run fails with [ErrPositionLost] if the
	// stored position has another.
	ID string
	// Epoch is that of the log at these records, such as Kafka's leader epoch.
	Epoch    uint32
	HasEpoch bool
}

// header begins a Records message from this log.
func (l Log) header(input uint32) *pb.Records {
	records := &pb.Records{Input: input, LogId: l.ID}
	if l.HasEpoch {
		records.LogEpoch = &l.Epoch
	}
	return records
}

// A SourceStart is all that a store knows of a source.
type SourceStart struct {
	// Position is the lowest offset that is wanted. It is 0 unless HasPosition.
	Position    int64
	HasPosition bool
	// Log is what the source said of the record before the position.
	Log Log
}

func startsOf(positions []*pb.Position) map[string]SourceStart {
	starts := make(map[string]SourceStart, len(positions))
	for _, p := range positions {
		starts[p.Source] = SourceStart{p.Offset, true, Log{p.LogId, p.GetLogEpoch(), p.LogEpoch != nil}}
	}
	return starts
}

// A Source is one ordered log that can be read again, such as a file or a partition. Its errors end the run.
type Source[Raw any] struct {
	// Read is called after each claim, once the reading before it has returned. position is the lowest offset that is
	// wanted, and 0 at first. The sequence ends if the log does, and must end when ctx does.
	Read func(ctx context.Context, position int64) iter.Seq2[SourceBatch[Raw], error]
	// ReadFrom takes the place of Read, for a source that checks its log against what the store has seen.
	ReadFrom func(ctx context.Context, start SourceStart) iter.Seq2[SourceBatch[Raw], error]
	// Committed, if set, is called after each commit that moved the position. Read may be running meanwhile.
	Committed func(ctx context.Context, position int64) error
}

func (s Source[Raw]) batches(ctx context.Context, start SourceStart) iter.Seq2[SourceBatch[Raw], error] {
	if s.ReadFrom != nil {
		return s.ReadFrom(ctx, start)
	}
	return s.Read(ctx, start.Position)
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
	read      func(r *run, input uint32, start SourceStart) error
	committed func(context.Context, int64) error
}

// From pairs the input with its source, for [WorkerOptions].
func (in *Input[Raw, T, O]) From(source Source[Raw]) Feed {
	return Feed{in, func(r *run, input uint32, start SourceStart) error {
		position, hasPosition, isCaughtUp := start.Position, start.HasPosition, false
		for batch, err := range source.batches(r.ctx, start) {
			if err != nil {
				return err
			}
			if !utf8.ValidString(batch.Log.ID) {
				return invalid(ErrInvalidOperation, "the log of input %q has the id %q, which is not UTF-8", in.Name, batch.Log.ID)
			}
			wanted := batch.Records
			for len(wanted) > 0 && wanted[0].Offset < start.Position {
				wanted = wanted[1:]
			}
			for credit := &r.credits[input]; len(wanted) > 0; {
				if !credit.wait(r.ctx) {
					return nil
				}
				sent := in.send(r, input, atMost(wanted, batchRecords), batch.Log)
				credit.records -= sent
				position, hasPosition, isCaughtUp, wanted = wanted[sent-1].Offset+1, true, false, wanted[sent:]
			}
			if len(batch.Records) == 0 {
				header := batch.Log.header(input)
				// A log's id is stored only with a position, so an empty log gets one too.
				if batch.Position > position || !hasPosition && batch.Log.ID != "" {
					position, hasPosition, header.Position = batch.Position, true, new(batch.Position)
				}
				if header.CaughtUp = true; header.Position != nil || !isCaughtUp {
					r.outbox.sendRecords(header)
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
