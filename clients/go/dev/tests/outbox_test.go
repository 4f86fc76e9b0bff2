package tests

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	ebbstore "ebbstore.example/client"
)

var errAway = fmt.Errorf("%w: away on purpose", ebbstore.ErrSinkUnavailable)

// A memorySink is a transactional sink for one store. Its functions, where set, run at that step and can fail it.
type memorySink struct {
	encode                           func(string) (ebbstore.OutboxMessage, error)
	opening, beforeStore, afterStore func(context.Context) error

	mu       sync.Mutex
	messages []ebbstore.OutboxMessage
	marker   string
	open     int
}

func step(ctx context.Context, do func(context.Context) error) error {
	if do == nil {
		return nil
	}
	return do(ctx)
}

func (s *memorySink) Encode(_ context.Context, output ebbstore.Output[string]) (ebbstore.OutboxMessage, error) {
	if s.encode != nil {
		return s.encode(output.Value)
	}
	return ebbstore.OutboxMessage{Value: []byte(output.Value)}, nil
}

func (s *memorySink) Open(ctx context.Context, _ string) (ebbstore.Publisher, string, error) {
	if err := step(ctx, s.opening); err != nil {
		return nil, "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open++; s.open > 1 {
		return nil, "", errors.New("the last publisher is still open")
	}
	return s, s.marker, nil
}

func (s *memorySink) Publish(ctx context.Context, messages []ebbstore.OutboxMessage, marker string) error {
	if err := step(ctx, s.beforeStore); err != nil {
		return err
	}
	s.mu.Lock()
	s.messages, s.marker = append(s.messages, messages...), marker
	s.mu.Unlock()
	return step(ctx, s.afterStore)
}

func (s *memorySink) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open--
}

func (s *memorySink) values() (values []string) {
	for _, m := range s.messages {
		values = append(values, string(m.Value))
	}
	return values
}

func emitting(values ...string) (records []act) {
	for _, value := range values {
		records = append(records, act{"k", 0, func(c handlerContext) error { return c.Emit(value) }})
	}
	return records
}

func publish(t *testing.T, sink *memorySink, options workerOptions, values ...string) error {
	options.TransactionalSink = sink
	return newWorker(t, sharedClient(t), ebbstore.SliceSource(emitting(values...)), options).Run(t.Context())
}

func awayFor(times int) func(context.Context) error {
	return func(context.Context) error {
		if times--; times >= 0 {
			return errAway
		}
		return nil
	}
}

func TestMessagesComeBackFromTheOutboxAsTheyWent(t *testing.T) {
	large := []byte(strings.Repeat("x", 2_900_000))
	want := []ebbstore.OutboxMessage{
		{},
		{Destination: "a", Key: []byte{}, Value: []byte{}, Time: time.UnixMilli(0)},
		{Destination: "a", Key: []byte("k"), Value: large, Time: time.UnixMilli(-5)},
		{Destination: "b", Value: large, Headers: []ebbstore.OutboxHeader{{Name: "none"}, {Value: []byte{}}, {Name: "long", Value: large[:200]}}},
	}
	sink := &memorySink{encode: func(value string) (ebbstore.OutboxMessage, error) {
		if value == "skip" {
			return ebbstore.OutboxMessage{}, ebbstore.ErrSkip
		}
		return want[value[0]-'0'], nil
	}}
	succeeds(t, publish(t, sink, workerOptions{}, "0", "1", "2", "3", "skip"))
	for at := range want {
		want[at].ID = fmt.Sprintf("%s/record:acts:%d#0", storeName(t), at)
	}
	equal(t, sink.messages, want)
	equal(t, sink.open, 0)
}

func TestAnOutputThatTheOutboxCannotTakeIsNamed(t *testing.T) {
	err := publish(t, &memorySink{}, workerOptions{}, strings.Repeat("x", ebbstore.MaxOutboxMessageBytes))
	fails(t, err, ebbstore.ErrTooLarge)
	says(t, err, "record:acts:0#0")
	notText := func(string) (ebbstore.OutboxMessage, error) { return ebbstore.OutboxMessage{Destination: "\xff"}, nil }
	fails(t, publish(t, &memorySink{encode: notText}, workerOptions{}, ""), ebbstore.ErrCodecFailed)
}

func TestEachOutputIsPublishedOnceThroughOutages(t *testing.T) {
	var retries []error
	sink := &memorySink{opening: awayFor(1), beforeStore: awayFor(1), afterStore: awayFor(1)}
	options := workerOptions{CommitRecords: 1, OnRetry: func(err error) { retries = append(retries, err) }}
	succeeds(t, publish(t, sink, options, "a", "b", "c"))
	equal(t, sink.values(), []string{"a", "b", "c"})
	equal(t, retries, slices.Repeat([]error{errAway}, 3))
}

func TestTheNextWorkerPublishesWhatAFailedOneHasLeft(t *testing.T) {
	sink := &memorySink{beforeStore: func(context.Context) error { return errBroken }}
	fails(t, publish(t, sink, workerOptions{}, "first run"), errBroken)
	sink.beforeStore = nil
	succeeds(t, publish(t, sink, workerOptions{}, "second run"))
	equal(t, sink.values(), []string{"first run"})
}

func TestAJobGoesOnWhileItsSinkPublishes(t *testing.T) {
	hook, reached := reaching(2)
	publishing := make(chan struct{})
	begin := sync.OnceFunc(func() { close(publishing) })
	sink := &memorySink{beforeStore: func(context.Context) error { begin(); <-reached; return nil }}
	source := ebbstore.Source[act]{Read: func(context.Context, int64) actBatches {
		return func(yield func(ebbstore.SourceBatch[act], error) bool) {
			for offset, record := range emitting("a", "b") {
				if !yield(ebbstore.SourceBatch[act]{Records: []ebbstore.Record[act]{{Offset: int64(offset), Value: record}}}, nil) {
					return
				}
				<-publishing
			}
		}
	}}
	succeeds(t, newWorker(t, sharedClient(t), source, workerOptions{TransactionalSink: sink, OnCommit: hook}).Run(t.Context()))
	equal(t, sink.values(), []string{"a", "b"})
}

func TestStopDoesNotWaitForASinkToOpen(t *testing.T) {
	entered := make(chan struct{})
	sink := &memorySink{opening: func(ctx context.Context) error { close(entered); <-ctx.Done(); return ctx.Err() }}
	worker := newWorker(t, sharedClient(t), live(0), workerOptions{TransactionalSink: sink})
	inBackground(t.Context(), worker)
	<-entered
	succeeds(t, worker.Stop(t.Context()))
}

func TestASourceGetsItsLogBackAndCannotChangeIt(t *testing.T) {
	var start ebbstore.SourceStart
	read := func(batch ebbstore.SourceBatch[act]) error {
		return newWorker(t, sharedClient(t), ebbstore.Source[act]{ReadFrom: func(_ context.Context, given ebbstore.SourceStart) actBatches {
			start = given
			return func(yield func(ebbstore.SourceBatch[act], error) bool) { yield(batch, nil) }
		}}, workerOptions{}).Run(t.Context())
	}
	empty, later := ebbstore.Log{ID: "first"}, ebbstore.Log{ID: "first", HasEpoch: true}
	succeeds(t, read(ebbstore.SourceBatch[act]{Log: empty}))
	equal(t, start, ebbstore.SourceStart{})
	succeeds(t, read(ebbstore.SourceBatch[act]{Log: later, Records: []ebbstore.Record[act]{{Offset: 4, Value: act{"k", 0, count}}}}))
	equal(t, start, ebbstore.SourceStart{HasPosition: true, Log: empty})
	fails(t, read(ebbstore.SourceBatch[act]{Log: ebbstore.Log{ID: "second"}}), ebbstore.ErrPositionLost)
	equal(t, start, ebbstore.SourceStart{Position: 5, HasPosition: true, Log: later})
}

func TestAWorkerIsRefusedAnotherCountOfPartitions(t *testing.T) {
	runAs := func(count uint32) error {
		return must(ebbstore.NewWorker(sharedClient(t), actJob(), workerOptions{
			Store: storeName(t) + "-0", Partitions: ebbstore.Partitions{Name: storeName(t), Count: count},
			Sources: []ebbstore.Feed{acts.From(only(func(handlerContext) error { return nil }))},
		})).in(t).Run(t.Context())
	}
	succeeds(t, runAs(2))
	fails(t, runAs(3), ebbstore.ErrPartitionsChanged)
}
