package ebbstore

import (
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/codes"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// A recordBatch keeps the records of one Records message, until none of them can get another call.
type recordBatch struct {
	// first is the run's number for the first record.
	first   uint64
	keys    []string
	timesMs []int64
	// isReleased has a flag for each record, since both the end of a call and the server can release one.
	isReleased []atomic.Bool
	pending    atomic.Int32
	handle     func(c *invocation, t *task) error
	reject     func(index int, rejection *pb.Rejection) Rejection
}

func (b *recordBatch) hold(size int, skipped []uint32) {
	b.isReleased = make([]atomic.Bool, size)
	b.pending.Store(int32(size))
	for _, index := range skipped {
		b.release(int(index))
	}
}

func (b *recordBatch) release(index int) {
	if !b.isReleased[index].Swap(true) {
		b.pending.Add(-1)
	}
}

// A recordTable finds a run's records by their numbers.
type recordTable struct {
	mu      sync.Mutex
	count   uint64
	batches []*recordBatch
}

// add numbers a batch's records, and drops the batches that are done with.
func (t *recordTable) add(b *recordBatch, send func()) {
	// Records are numbered in the order in which they are sent, so the lock covers both.
	t.mu.Lock()
	defer t.mu.Unlock()
	b.first, t.count = t.count, t.count+uint64(len(b.isReleased))
	t.batches = append(slices.DeleteFunc(t.batches, func(b *recordBatch) bool { return b.pending.Load() == 0 }), b)
	send()
}

// find gives a nil batch for a record that is gone. The lock is held.
func (t *recordTable) find(number uint64) (b *recordBatch, index int) {
	at := sort.Search(len(t.batches), func(at int) bool { return t.batches[at].first > number }) - 1
	if at < 0 || number-t.batches[at].first >= uint64(len(t.batches[at].isReleased)) {
		return nil, 0
	}
	return t.batches[at], int(number - t.batches[at].first)
}

// attach gives a call its record.
func (t *recordTable) attach(c *task, number uint64) *Error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if c.batch, c.index = t.find(number); c.batch == nil {
		return codeError(codes.Internal, "the server called for record %d, which the worker does not hold", number)
	}
	if c.batch.keys != nil && c.rejection == nil {
		c.key, c.hasKey = c.batch.keys[c.index], true
	}
	if c.batch.timesMs != nil && c.rejection == nil {
		c.timeMs = c.batch.timesMs[c.index]
	}
	return nil
}

func (t *recordTable) release(numbers []uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, number := range numbers {
		if b, index := t.find(number); b != nil {
			b.release(index)
		}
	}
}
