package ebbstore

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// A handler that has written this much waits until the server has taken it. The largest operation still fits in
// one request beside it.
const maxUnreportedBytes = 1_000_000

// Allocating invocations together makes a call cost next to no allocation.
const invocationsAtOnce = 32

var (
	errContextOver = closed("a context was used after its handler returned; wait for the goroutines that a handler starts")
	errGoexit      = errors.New("the handler ended its goroutine without returning")
	// Durations since a fixed time read only the monotonic clock, where time.Now reads two.
	processStart = time.Now()
)

// A runner belongs to one goroutine, on which it runs one chain of calls after another, and reports each call.
type runner struct {
	// Context is that of the run.
	context.Context
	run   *run
	chain []task
	// fresh holds invocations that no call has used.
	fresh []invocation
	// folding keeps a custom fold's read and write together.
	folding sync.Mutex

	// mu guards the rest, since a handler may share its context with other goroutines.
	mu      sync.Mutex
	current *invocation
	callID  uint64
	// isKept says that the record is late, so the server may not take what the call writes.
	isKept bool
	// operations holds count operations of the current call that are not yet reported.
	operations []byte
	count      int
	outputs    []emitted
	// fault is the first thing that went wrong in the call, and kind says what becomes of its record.
	fault error
	kind  pb.Fault

	carried         []carriedState
	earliestTimerMs int64
	// hasOwnTimes says that an operation had its own TTL or event time.
	hasOwnTimes bool
}

func (r *runner) runChain() {
	// A parked runner must not keep records in memory.
	defer clear(r.chain)
	for at := 0; at < len(r.chain) && r.Err() == nil; at++ {
		if r.invoke(&r.chain[at], r.chain[at+1:]) {
			return
		}
	}
}

// invoke runs one call, and says whether the rest of its chain is handed back.
func (r *runner) invoke(t *task, rest []task) (handsBack bool) {
	if len(r.fresh) == 0 {
		r.fresh = make([]invocation, invocationsAtOnce)
	}
	c := &r.fresh[0]
	*c, r.fresh = t.invocation, r.fresh[1:]
	r.mu.Lock()
	c.runner, r.current, r.callID, r.isKept = r, c, t.id, t.isKept
	if !t.isChained {
		r.earliestTimerMs, r.hasOwnTimes = math.MaxInt64, false
	}
	r.mu.Unlock()

	started, err := time.Since(processStart), errGoexit
	defer func() {
		if value := recover(); value != nil {
			err = panicError(value)
		}
		handsBack = r.finish(t, rest, time.Since(processStart)-started, err)
	}()
	err = r.run.worker.handle(c, t)
	return
}

func (r *runner) finish(t *task, rest []task, elapsed time.Duration, err error) (handsBack bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := report{call: t.id, elapsed: elapsed}
	if r.fault == nil {
		r.fault, r.kind = err, pb.Fault_FAULT_THROWN
	}
	if r.fault != nil {
		last.fault, last.message = r.kind, fmt.Sprint(r.fault)
		r.run.keep(t.id, ending{cause: r.fault})
	} else {
		last.operations, last.outputs = r.operations, len(r.outputs)
		last.handsBack = len(rest) > 0 && (r.hasOwnTimes || r.earliestTimerMs <= rest[0].watermarkMs)
		if len(r.outputs) > 0 {
			r.run.keep(t.id, ending{outputs: r.outputs})
		}
		if t.batch != nil && !t.isKept && !r.hasOwnTimes {
			t.batch.release(t.index)
		}
	}
	r.run.outbox.report(&last)
	r.current, r.operations, r.count, r.outputs, r.fault = nil, r.operations[:0], 0, nil, nil
	return last.fault != 0 || last.handsBack
}

// faultOf tells the faults that reject a record from those that fail the run.
func faultOf(refusal *Error) pb.Fault {
	switch refusal.Reason {
	case ErrCodecFailed:
		return pb.Fault_FAULT_UNSTORABLE
	case ErrTooLarge:
		return pb.Fault_FAULT_OVERSIZED
	}
	return pb.Fault_FAULT_THROWN
}

// admit says why the call cannot do a thing, if it cannot. A refusal becomes the call's fault. The lock is held.
func (r *runner) admit(c *invocation, isWrite bool, refusal *Error) *Error {
	if r.current != c {
		if isWrite {
			r.run.fail(errContextOver)
		}
		return errContextOver
	}
	if r.fault == nil && refusal != nil {
		r.fault, r.kind = refusal, faultOf(refusal)
	}
	return refusal
}

// fail fails the call, whatever its handler returns.
func (r *runner) fail(c *invocation, err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.admit(c, true, nil) == nil && r.fault == nil {
		r.fault, r.kind = err, pb.Fault_FAULT_THROWN
	}
	return err
}

func (r *runner) noteTimer(timeMs int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.earliestTimerMs = min(r.earliestTimerMs, timeMs)
}

// start takes one operation of the call. With wantsResult, it returns once the ticket is answered.
func (r *runner) start(c *invocation, g *group, wantsResult bool) ticket {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.admit(c, g.action.isWrite(), g.err); err != nil {
		return g.refuse(err)
	}
	r.follow(g)
	r.hasOwnTimes = r.hasOwnTimes || g.given&(optionAt|optionTTL) != 0
	r.operations, r.count = append(r.operations, g.encoded...), r.count+1
	if !wantsResult && len(r.operations) <= maxUnreportedBytes {
		return ticket{}
	}
	answer := &message{count: r.count, done: make(chan struct{})}
	r.run.outbox.report(&report{call: r.callID, operations: r.operations, answer: answer})
	r.operations, r.count = r.operations[:0], 0
	if err := r.run.scheduler.await(answer.done); err != nil {
		return g.refuse(err)
	}
	return ticket{message: answer, index: int32(answer.count - 1), count: 1}
}
