package ebbstore

import (
	"context"
	"math"
	"time"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// A Context is what a handler works with, until it returns. After that it gives [ErrClosed], and a write to it also
// ends the run. As a [context.Context], it ends with the worker's claim.
//
// Writes, timers and outputs do not wait for the server, and their errors need no check: one that fails also fails
// the handler or, if the record is at fault, rejects the record.
type Context[O any] struct{ *invocation }

// A Scope is a handler's [Context], whatever the type of its outputs.
type Scope interface{ scope() *invocation }

// Emit queues an output for the sink. It makes a deep copy, so the handler can go on changing the value.
func (c Context[O]) Emit(value O) error { return emit(c.invocation, SideOutput[O](""), "", value) }

const noTime = math.MinInt64

// An invocation is one call of a handler. None is used twice, so that its runner can tell when it is over.
type invocation struct {
	*runner
	key                 string
	hasKey              bool
	timeMs, watermarkMs int64
}

func (c *invocation) scope() *invocation { return c }

// Key is the current key. Broadcast and rejected records have none.
func (c *invocation) Key() string { return c.key }

// Time is the event time that state is read and written as of, or zero if there is none.
func (c *invocation) Time() time.Time { return optionalTime(c.timeMs) }

// Watermark is zero if there is none yet.
func (c *invocation) Watermark() time.Time { return optionalTime(c.watermarkMs) }

func optionalTime(ms int64) time.Time {
	if ms == noTime {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}

// SetTimer sets an event-time timer for the current key. Timers take one option, [Namespace].
func (c *invocation) SetTimer(at time.Time, options ...Option) error {
	return c.timer(actionSetTimer, EventTime, at, options)
}

// DeleteTimer removes an event-time timer, if it is set.
func (c *invocation) DeleteTimer(at time.Time, options ...Option) error {
	return c.timer(actionDeleteTimer, EventTime, at, options)
}

// SetProcessingTimer sets a timer on the server's clock.
func (c *invocation) SetProcessingTimer(at time.Time, options ...Option) error {
	return c.timer(actionSetTimer, ProcessingTime, at, options)
}

// DeleteProcessingTimer removes a timer on the server's clock, if it is set.
func (c *invocation) DeleteProcessingTimer(at time.Time, options ...Option) error {
	return c.timer(actionDeleteTimer, ProcessingTime, at, options)
}

func (c *invocation) timer(a action, domain TimeDomain, at time.Time, options []Option) error {
	set := gather(options, optionNamespace)
	g := timerGroup(a, Timer{Namespace: set.namespace, Domain: domain, Time: at})
	set.fail(g.err)
	g.err = set.err
	if a == actionSetTimer && domain == EventTime {
		c.runner.noteTimer(at.UnixMilli())
	}
	return g.submit(c, posting{c}).refused()
}

// Erase removes the current key from all states, with its timers and its events that are not yet handled.
func (c *invocation) Erase() (Erased, error) { return queued{queue: asking{c}}.eraseAll(c, "") }

// posting is the [Queue] for a handler's operations that need no answer. Its tickets hold only refusals.
type posting struct{ *invocation }

func (p posting) hasClaimed(state *stateAddress) bool { return p.runner.run.worker.claimed[state] }

func (p posting) start(_ context.Context, g *group) ticket {
	return p.runner.start(p.invocation, g, false)
}

// asking is the [Session] for a handler's operations that wait for an answer.
type asking posting

func (a asking) hasClaimed(state *stateAddress) bool { return posting(a).hasClaimed(state) }

func (a asking) start(_ context.Context, g *group) ticket {
	return a.runner.start(a.invocation, g, true)
}

func (a asking) awaited() Queue { return a }

func (a asking) scan(context.Context, *pb.ScanRequest) (*pb.ScanResponse, error) {
	return nil, invalid(ErrInvalidOperation, "a handler cannot scan")
}

func (t ticket) refused() error {
	if t.refusal != nil {
		return t.refusal
	}
	return nil
}
