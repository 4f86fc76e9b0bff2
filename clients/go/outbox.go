package ebbstore

import (
	"math"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// The field numbers in this file are those of job_service.proto.

const (
	// A request with this many reports is sent at once, so that the server works while handlers do.
	requestReports = 256
	requestBytes   = 1 << 20
	// The server needs no more of a key to see that it is too long.
	maxSentKeyBytes = 2048
	maxFaultBytes   = 1000
)

// An outbox gathers a run's requests, and matches results to the reports that wanted them.
type outbox struct {
	wake  chan struct{}
	delay *time.Timer

	mu sync.Mutex
	// filling is the request that takes more fields. The full ones are sent before it.
	filling wireWriter
	full    []mem.Buffer
	reports int
	// unanswered holds what waits for results, oldest first.
	unanswered []*message
}

// A report is a Report of the contract. It has an answer if the handler is still running, and waits for that.
type report struct {
	call       uint64
	operations []byte
	answer     *message
	outputs    int
	elapsed    time.Duration
	handsBack  bool
	fault      pb.Fault
	message    string
}

func (o *outbox) init() {
	o.wake = make(chan struct{}, 1)
	o.delay = time.AfterFunc(gatherDelay, o.flush)
}

// flush has what is gathered sent, without waiting for more.
func (o *outbox) flush() { signal(o.wake) }

// seal ends the request that is filling. The lock is held.
func (o *outbox) seal() {
	if len(o.filling.encoded) > 0 {
		o.full = append(o.full, mem.Copy(o.filling.encoded, mem.DefaultBufferPool()))
		o.filling.encoded, o.reports = o.filling.encoded[:0], 0
	}
}

// reserve keeps a large field out of a request that has others. The lock is held.
func (o *outbox) reserve(size int) *wireWriter {
	if len(o.filling.encoded)+size > requestBytes {
		o.seal()
		o.flush()
	}
	return &o.filling
}

// send adds a request's fields. Their text is UTF-8, so encoding them cannot fail.
func (o *outbox) send(request *pb.RunRequest) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.filling.encoded, _ = proto.MarshalOptions{}.MarshalAppend(o.filling.encoded, request)
	o.flush()
}

// sendRecords takes the keys apart, since the generated code would need a copy of each.
func (o *outbox) sendRecords(records *pb.Records, keys ...string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	w := o.reserve(0)
	field := w.open(7, 0)
	w.encoded, _ = proto.MarshalOptions{}.MarshalAppend(w.encoded, records)
	for _, key := range keys {
		w.encoded = protowire.AppendString(protowire.AppendTag(w.encoded, 3, protowire.BytesType), key[:min(len(key), maxSentKeyBytes)])
	}
	w.close(field)
	o.flush()
}

// sendBatch adds an OutboxBatch, unless it is empty.
func (o *outbox) sendBatch(batch []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(batch) > 0 {
		o.reserve(len(batch)).bytes(14, batch)
	}
}

func (o *outbox) report(r *report) {
	o.mu.Lock()
	defer o.mu.Unlock()
	w := o.reserve(len(r.operations))
	field := w.open(8, len(r.operations))
	w.varint(1, r.call)
	w.encoded = append(w.encoded, r.operations...)
	if r.answer != nil {
		w.flag(3, true)
		w.flag(4, true)
		o.unanswered = append(o.unanswered, r.answer)
	}
	w.nonzero(5, uint64(r.outputs))
	w.nonzero(6, uint64(min(r.elapsed.Microseconds(), math.MaxUint32)))
	w.flag(7, r.handsBack)
	if r.fault != 0 {
		w.varint(8, uint64(r.fault))
		w.text(9, strings.ToValidUTF8(r.message[:min(len(r.message), maxFaultBytes)], "?"))
	}
	w.close(field)
	if o.reports++; o.reports == 1 {
		o.delay.Reset(gatherDelay)
	} else if o.reports == requestReports {
		o.flush()
	}
}

func (o *outbox) sendAll(c *call) {
	for await(c.ctx, o.wake) == nil {
		o.mu.Lock()
		o.delay.Stop()
		o.seal()
		requests := o.full
		o.full = nil
		o.mu.Unlock()
		for _, request := range requests {
			// gRPC returns the buffer to its pool. If it refuses the request, receiving tells why.
			if c.SendMsg(request) != nil {
				return
			}
		}
	}
}

// answer hands one result to the handler that waits for it.
func (o *outbox) answer(encoded []byte) *Error {
	r, err := readResult(encoded)
	if err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.unanswered) == 0 {
		return errUnasked
	}
	m := o.unanswered[0]
	if m.results = append(m.results, r); len(m.results) == m.count {
		o.unanswered[0], o.unanswered = nil, o.unanswered[1:]
		close(m.done)
	}
	return nil
}
