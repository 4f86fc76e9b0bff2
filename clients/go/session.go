package ebbstore

import (
	"context"
	"iter"
	"time"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// session has the operations on a whole store that a [Store] and an [Owner] both offer.
type session struct {
	queued
	// direct serves the forms that wait. Their callers get each error, so it keeps no track of their writes.
	direct queued
	conn   *connection
	name   string
}

func (s session) awaited() Queue { return s.direct.queue }

// Name is the store's name.
func (s session) Name() string { return s.name }

// SetTimer sets a timer, which is due once its domain's clock reaches its time.
func (s session) SetTimer(ctx context.Context, timer Timer) error {
	return s.direct.SetTimerAsync(ctx, timer).Wait(ctx)
}

// DeleteTimer removes a timer, if it is set.
func (s session) DeleteTimer(ctx context.Context, timer Timer) error {
	return s.direct.DeleteTimerAsync(ctx, timer).Wait(ctx)
}

// PollEvents gives up to limit events that are due or, for 0, as many as the server fits in a page.
func (s session) PollEvents(ctx context.Context, limit int) (Events, error) {
	return s.direct.PollEventsAsync(ctx, limit).Wait(ctx)
}

// AckEvents ends events for good. Acknowledging one twice is harmless.
func (s session) AckEvents(ctx context.Context, events ...Event) error {
	return s.direct.AckEventsAsync(ctx, events...).Wait(ctx)
}

// WatchEvents yields nil whenever a poll has something to give. It ends after it has yielded an error, which it does
// when ctx ends or the connection is lost.
func (s session) WatchEvents(ctx context.Context) iter.Seq[error] {
	return func(yield func(error) bool) {
		s.conn.download(ctx, "StateService/WatchEvents", &pb.WatchEventsRequest{Store: s.name}, &pb.WatchEventsResponse{})(yield)
	}
}

// AdvanceWatermark moves one input's event time forward. The input is "" unless the store has [WatermarkInputs].
func (s session) AdvanceWatermark(ctx context.Context, input string, to time.Time) (Clocks, error) {
	return s.direct.AdvanceWatermarkAsync(ctx, input, to).Wait(ctx)
}

// MarkIdle leaves an input out of the store's watermark until it advances again.
func (s session) MarkIdle(ctx context.Context, input string) (Clocks, error) {
	return s.direct.MarkIdleAsync(ctx, input).Wait(ctx)
}

// SetClock moves processing time forward, in a store with a [ManualClock].
func (s session) SetClock(ctx context.Context, to time.Time) error {
	return s.direct.SetClockAsync(ctx, to).Wait(ctx)
}

// EraseKey removes a key from every keyed state, with its timers and its queued expiries, and makes no event.
// A large key takes several operations, so after an error a part of it may be gone.
func (s session) EraseKey(ctx context.Context, key string) (Erased, error) {
	return s.direct.eraseAll(ctx, key)
}

// Positions gives the committed positions.
func (s session) Positions(ctx context.Context) (Positions, error) {
	info, err := Admin{s.conn}.DescribeStore(ctx, s.name)
	return info.Positions, err
}

func (s session) scan(ctx context.Context, request *pb.ScanRequest) (*pb.ScanResponse, error) {
	request.Store = s.name
	response := &pb.ScanResponse{}
	return response, s.conn.invoke(ctx, "StateService/Scan", reads, request, response)
}
