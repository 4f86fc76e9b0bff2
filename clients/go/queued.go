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
	guard *expiryGuard
}

func (q queued) start(ctx context.Context, op *pb.Operation, fault *Error) ticket {
	return q.queue.start(ctx, op, fault)
}

// SetTimerAsync starts a SetTimer.
func (q queued) SetTimerAsync(ctx context.Context, timer Timer) Pending {
	op, message, err := timerOperation(timer)
	op.Action = &pb.Operation_SetTimer{SetTimer: message}
	return Pending{ticket: q.start(ctx, op, err)}
}

// DeleteTimerAsync starts a DeleteTimer.
func (q queued) DeleteTimerAsync(ctx context.Context, timer Timer) Pending {
	op, message, err := timerOperation(timer)
	op.Action = &pb.Operation_DeleteTimer{DeleteTimer: message}
	return Pending{ticket: q.start(ctx, op, err)}
}

func timerOperation(timer Timer) (*pb.Operation, *pb.Timer, *Error) {
	ms, err := timeMs(timer.Time)
	op := &pb.Operation{Key: []byte(timer.Key), Namespace: []byte(timer.Namespace)}
	return op, &pb.Timer{TimeDomain: toContract[pb.TimeDomain](timer.Domain), TimeMs: ms}, err
}

// PollEventsAsync starts a PollEvents.
func (q queued) PollEventsAsync(ctx context.Context, limit int) Future[Events] {
	var err *Error
	if limit < 0 {
		err = invalid(ErrInvalidOperation, "the limit is %d, and cannot be negative", limit)
	}
	poll := &pb.PollEvents{Limit: uint32(min(int64(limit), math.MaxUint32))}
	op := &pb.Operation{Action: &pb.Operation_PollEvents{PollEvents: poll}}
	return Future[Events]{q.start(ctx, op, err), func(ctx context.Context, result *pb.Result) (Events, error) {
		due := convertAll(result.GetEvents().GetEvents(), eventOf)
		if err := q.guard.check(ctx, due); err != nil {
			return Events{}, err
		}
		return Events{due, result.GetEvents().GetMore()}, nil
	}}
}

// AckEventsAsync starts an AckEvents.
func (q queued) AckEventsAsync(ctx context.Context, events ...Event) Pending {
	ack := &pb.AckEvents{Tokens: convertAll(events, func(event Event) []byte { return event.Token })}
	return Pending{ticket: q.start(ctx, &pb.Operation{Action: &pb.Operation_AckEvents{AckEvents: ack}}, nil)}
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
	op := &pb.Operation{Action: &pb.Operation_AdvanceWatermark{AdvanceWatermark: advance}}
	return Future[Clocks]{q.start(ctx, op, err), readClocks}
}

// SetClockAsync starts a SetClock.
func (q queued) SetClockAsync(ctx context.Context, to time.Time) Pending {
	ms, err := timeMs(to)
	return Pending{ticket: q.start(ctx, &pb.Operation{Action: &pb.Operation_SetClock{SetClock: &pb.SetClock{TimeMs: ms}}}, err)}
}

// Erased counts what was removed with a key.
type Erased struct {
	Entries, Timers int64
	// More says that the key has more than one operation removes.
	More bool
}

// EraseKeyAsync starts one round of an EraseKey. Start another while the answer has More set.
func (q queued) EraseKeyAsync(ctx context.Context, key string) Future[Erased] {
	op := &pb.Operation{Key: []byte(key), Action: &pb.Operation_EraseKey{EraseKey: &pb.EraseKey{}}}
	return Future[Erased]{q.start(ctx, op, nil), func(_ context.Context, result *pb.Result) (Erased, error) {
		erased := result.GetErased()
		return Erased{erased.GetEntries(), erased.GetTimers(), erased.GetMore()}, nil
	}}
}
