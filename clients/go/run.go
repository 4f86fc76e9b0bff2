package ebbstore

import (
	"context"
	"maps"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// A run is one claim of a worker: one Run stream, as docs/internals/worker-protocol.md describes it. The server decides
// what happens when. Each source's goroutine sends records (source.go, records.go). The goroutine in serve reads calls
// (calls.go) and passes them to the scheduler, whose goroutines run handlers (runner.go) and leave their reports in the
// outbox. Sinks and hooks run apart from all these, so that none of them holds up the stream.
type run struct {
	worker *Worker
	ctx    context.Context
	cancel context.CancelCauseFunc
	call   *call
	claim  Claim
	// starts holds, by input, what the claim says of its source.
	starts map[string]SourceStart

	outbox    outbox
	scheduler scheduler
	records   recordTable
	credits   []credit
	stepped   chan struct{}
	isStarted atomic.Bool
	// publications needs room for one, since the server waits for the answer to each.
	publications chan publication

	// Only serve uses these. named holds, by sink, the outputs of the next delivery, and unpublished the batches of
	// the next publication.
	named       map[string][]Output[any]
	unpublished [][]byte
	positions   Positions
	hasAdvanced bool

	mu      sync.Mutex
	endings map[uint64]ending
}

// An ending is what the server may ask for after a call: its outputs, or the cause of its fault.
type ending struct {
	outputs []emitted
	cause   error
}

// A fatal is the cause of a run's end that claiming again would not mend.
type fatal struct{ error }

// userError takes the mark off a fatal.
func userError(err error) error {
	if marked, ok := err.(fatal); ok {
		return marked.error
	}
	return err
}

func newRun(w *Worker) *run {
	r := &run{worker: w, stepped: make(chan struct{}, 1), named: map[string][]Output[any]{}, endings: map[uint64]ending{}}
	r.publications = make(chan publication, 1)
	r.ctx, r.cancel = context.WithCancelCause(w.ctx)
	for range w.request.Job.Inputs {
		r.credits = append(r.credits, credit{pulls: make(chan int, 1)})
	}
	r.outbox.init()
	r.scheduler.init(r)
	context.AfterFunc(r.ctx, r.scheduler.close)
	return r
}

// fail ends the run for good, unless it is over already.
func (r *run) fail(err error) {
	if err != nil {
		r.cancel(fatal{err})
	}
}

// connect claims the store.
func (r *run) connect() error {
	w := r.worker
	request, err := encodeRequest(w.request)
	if err != nil {
		return err
	}
	var response pb.RunResponse
	var failure *Error
	if r.call, failure = w.conn.start(r.ctx, "JobService/Run"); failure == nil {
		r.call.send(request)
		failure = r.call.answer(&response, reads)
	}
	if failure == nil && response.Claim == nil {
		failure = errNoClaim
	}
	if failure != nil {
		r.cancel(nil)
		return failure
	}
	// From now on a worker that was replaced while it was cut off stays out.
	w.request.Resume = true
	r.claim, r.positions = claimOf(response.Claim), positionsOf(response.Claim.Positions)
	r.starts = startsOf(response.Claim.Positions)
	go r.outbox.sendAll(r.call)
	return nil
}

// serve acts on responses until the run ends.
func (r *run) serve() error {
	err := r.receiveAll()
	r.cancel(nil)
	switch cause := context.Cause(r.ctx); cause.(type) {
	case fatal, sinkOutage:
		return cause
	}
	return err
}

func (r *run) receiveAll() error {
	for {
		var response []byte
		more, failure := r.call.receive(&response)
		if failure != nil {
			return failure
		} else if !more {
			return nil
		}
		calls, others, failure := r.split(response)
		if failure != nil {
			return failure
		}
		r.scheduler.add(calls)
		if err := r.act(others); err != nil {
			return err
		}
	}
}

func (r *run) act(response *pb.RunResponse) error {
	w := r.worker
	for _, pull := range response.Pulls {
		r.credits[pull.Input].add(int(pull.Records))
	}
	if named := r.named; response.Deliver {
		r.named = map[string][]Output[any]{}
		w.hooks.do(r.ctx, r.fail, func() error {
			err := w.deliver(r, named)
			if err == nil {
				r.outbox.send(&pb.RunRequest{Delivered: true})
			}
			return err
		})
	}
	if response.Committed != nil {
		moved := positionsOf(response.Committed.Positions)
		maps.Copy(r.positions, moved)
		r.hasAdvanced = r.hasAdvanced || len(moved) > 0
		w.committed(moved, maps.Clone(r.positions))
	}
	if response.Publish != "" {
		select {
		case r.publications <- publication{r.unpublished, response.Publish}:
		case <-r.ctx.Done():
		}
		r.unpublished = nil
	}
	if response.Probe {
		r.outbox.send(&pb.RunRequest{Probed: true})
	}
	if response.Stepped {
		signal(r.stepped)
	}
	if failure := response.Failure; failure != nil {
		cause := r.take(failure.Call).cause
		if failure.Cause != nil {
			cause = failureError(failure.Cause)
		}
		return fatal{&HandlerError{failure.Subject, failure.GetInput(), failure.GetOffset(), cause}}
	}
	return nil
}

// nameOutputs gives a call's outputs the ids of its encoded Emission, and queues them for the next delivery.
func (r *run) nameOutputs(emission []byte) *Error {
	var call, firstIndex uint64
	var id []byte
	var at time.Time
	fields := wireReader{rest: emission}
	for fields.next() {
		switch fields.field {
		case 1:
			call = fields.number
		case 2:
			id = fields.bytes
		case 3:
			firstIndex = fields.number
		case 4:
			at = time.UnixMilli(int64(fields.number))
		}
	}
	for index, e := range r.take(call).outputs {
		e.ID, e.Time = r.worker.request.Claim.Store+"/"+string(id)+"#"+strconv.Itoa(int(firstIndex)+index), at
		r.named[e.sink] = append(r.named[e.sink], e.Output)
	}
	return fields.err
}

func (r *run) keep(call uint64, e ending) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.endings[call] = e
}

func (r *run) take(call uint64) ending {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer delete(r.endings, call)
	return r.endings[call]
}
