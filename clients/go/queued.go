package ebbstore

import (
	"context"
	"math"
	"time"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// queued has the operations on a whole store that every [Queue] offers.
type queued struct {
	queue Queue
	// guard is nil on an owner, whose states cannot change.
	guard *eventGuard
}

func (q queued) start(ctx context.Context, g *group) ticket { return q.queue.start(ctx, g) }

func (q queued) hasClaimed(state *stateAddress) bool { return q.queue.hasClaimed(state) }

// SetTimerAsync starts a SetTimer.
func (q queued) SetTimerAsync(ctx context.Context, timer Timer) Pending {
	return Pending{ticket: timerGroup(actionSetTimer, timer).submit(ctx, q.queue)}
}

// DeleteTimerAsync starts a DeleteTimer.
func (q queued) DeleteTimerAsync(ctx context.Context, timer Timer) Pending {
	return Pending{ticket: timerGroup(actionDeleteTimer, timer).submit(ctx, q.queue)}
}

// PollEventsAsync starts a PollEvents.
func (q queued) PollEventsAsync(ctx context.Context, limit int) Future[Events] {
	var err *Error
	if limit < 0 {
		err = invalid(ErrInvalidOperation, "the limit is %d, and cannot be negative", limit)
	}
	poll := &pb.PollEvents{Limit: uint32(min(int64(limit), math.MaxUint32))}
	started := newGroup(actionPollEvents, err).generated(poll).submit(ctx, q.queue)
	return Future[Events]{started, func(ctx context.Context, r result) (Events, error) {
		var events pb.Events
		if err := r.decode(bodyEvents, &events); err != nil {
			return Events{}, err
		}
		due := convertAll(events.Events, eventOf)
		if err := q.guard.check(ctx, due); err != nil {
			return Events{}, err
		}
		return Events{due, events.More}, nil
	}}
}

// AckEventsAsync starts an AckEvents.
func (q queued) AckEventsAsync(ctx context.Context, events ...Event) Pending {
	ack := &pb.AckEvents{Tokens: convertAll(events, func(event Event) []byte { return event.Token })}
	return Pending{ticket: newGroup(actionAckEvents, nil).generated(ack).submit(ctx, q.queue)}
}

// AdvanceWatermarkAsync starts an AdvanceWatermark.
func (q queued) AdvanceWatermarkAsync(ctx context.Context, input string, to time.Time) Future[Clocks] {
	ms, err := timeMs(to)
	return q.advance(ctx, err, &pb.AdvanceWatermark{Input: input, Progress: &pb.AdvanceWatermark_TimeMs{TimeMs: ms}})
}

// MarkIdleAsync starts a MarkIdle.
func (q queued) MarkIdleAsync(ctx context.Context, input string) Future[Clocks] {
	return q.advance(ctx, nil, &pb.AdvanceWatermark{Input: input, Progress: &pb.AdvanceWatermark_Idle{Idle: &pb.Idle{}}})
}

func (q queued) advance(ctx context.Context, err *Error, advance *pb.AdvanceWatermark) Future[Clocks] {
	return Future[Clocks]{newGroup(actionAdvanceWatermark, err).generated(advance).submit(ctx, q.queue), readClocks}
}

// SetClockAsync starts a SetClock.
func (q queued) SetClockAsync(ctx context.Context, to time.Time) Pending {
	ms, err := timeMs(to)
	return Pending{ticket: newGroup(actionSetClock, err).generated(&pb.SetClock{TimeMs: ms}).submit(ctx, q.queue)}
}

// Erased counts what was removed with a key.
type Erased struct {
	Entries, Timers int64
	// More says that the key has more than one operation removes.
	More bool
}

// EraseKeyAsync starts one round of an EraseKey. Start another while the answer has More set.
func (q queued) EraseKeyAsync(ctx context.Context, key string) Future[Erased] {
	started := newGroup(actionEraseKey, nil).bare(key).submit(ctx, q.queue)
	return Future[Erased]{started, func(_ context.Context, r result) (Erased, error) {
		var erased pb.Erased
		err := r.decode(bodyErased, &erased)
		return Erased{erased.Entries, erased.Timers, erased.More}, err
	}}
}

func (q queued) eraseAll(ctx context.Context, key string) (Erased, error) {
	total := Erased{More: true}
	for total.More {
		round, err := q.EraseKeyAsync(ctx, key).Wait(ctx)
		if err != nil {
			return total, err
		}
		total = Erased{total.Entries + round.Entries, total.Timers + round.Timers, round.More}
	}
	return total, nil
}
