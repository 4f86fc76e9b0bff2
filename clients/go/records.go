package ebbstore

import (
	"cmp"
	"errors"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/codes"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// A recordBatch keeps the records of one Records message, until their calls have ended.
type recordBatch struct {
	// first is the run's number for the first record.
	first   uint64
	size    int
	keys    []string
	timesMs []int64
	// pending counts the records that still need a call.
	pending atomic.Int32
	handle  func(c *invocation, index int) error
	reject  func(index int, rejection *pb.Rejection) Rejection
}

// send decodes records, keeps them, and sends the server all but their payloads.
func (in *Input[Raw, T, O]) send(r *run, input uint32, records []Record[Raw]) {
	records = slices.Clone(records)
	values, unreadable := make([]T, len(records)), map[int]string{}
	b := &recordBatch{size: len(records)}
	if in.Key != nil {
		b.keys = make([]string, len(records))
	}
	if in.Time != nil {
		b.timesMs = make([]int64, len(records))
	}
	b.handle = func(c *invocation, at int) error { return in.OnRecord(Context[O]{c}, values[at]) }
	b.reject = func(at int, rejection *pb.Rejection) Rejection {
		record := Record[any]{records[at].Offset, records[at].Value}
		return Rejection{rejection.Reason, cmp.Or(rejection.Message, unreadable[at]), in.Name, record}
	}

	header := &pb.Records{Input: input, Offsets: make([]int64, len(records)), TimesMs: b.timesMs}
	for at, record := range records {
		header.Offsets[at] = record.Offset
		err := guard(func() (err error) {
			if values[at], err = in.Decode(record); err != nil {
				return err
			}
			if in.Key != nil {
				b.keys[at] = in.Key(values[at])
			}
			if in.Time != nil {
				var bad *Error
				if b.timesMs[at], bad = timeMs(in.Time(values[at])); bad != nil {
					return errors.New(bad.Message)
				}
			}
			return nil
		})
		if errors.Is(err, ErrSkip) {
			header.Skipped = append(header.Skipped, uint32(at))
		} else if err != nil {
			header.Unreadable, unreadable[at] = append(header.Unreadable, uint32(at)), err.Error()
		}
	}
	b.pending.Store(int32(len(records) - len(header.Skipped)))

	t := &r.records
	// Records are numbered in the order in which they are sent, so the lock covers both.
	t.mu.Lock()
	defer t.mu.Unlock()
	b.first, t.count = t.count, t.count+uint64(len(records))
	t.batches = append(slices.DeleteFunc(t.batches, func(b *recordBatch) bool { return b.pending.Load() == 0 }), b)
	r.outbox.sendRecords(header, b.keys...)
}

// A recordTable finds a run's records by their numbers.
type recordTable struct {
	mu      sync.Mutex
	count   uint64
	batches []*recordBatch
}

// attach gives a call its record.
func (t *recordTable) attach(c *task, number uint64) *Error {
	t.mu.Lock()
	defer t.mu.Unlock()
	at := sort.Search(len(t.batches), func(at int) bool { return t.batches[at].first > number }) - 1
	if at < 0 || number-t.batches[at].first >= uint64(t.batches[at].size) {
		return codeError(codes.Internal, "the server called for record %d, which the worker does not hold", number)
	}
	c.batch = t.batches[at]
	c.index = int(number - c.batch.first)
	if c.batch.keys != nil && c.rejection == nil {
		c.key, c.hasKey = c.batch.keys[c.index], true
	}
	if c.batch.timesMs != nil && c.rejection == nil {
		c.timeMs = c.batch.timesMs[c.index]
	}
	return nil
}
