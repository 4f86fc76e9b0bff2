package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	ebbstore "ebbstore.example/client"
)

// The types in this file are those of test/workers/script.ts.

type milliseconds int64

func (ms milliseconds) duration() time.Duration { return time.Duration(ms) * time.Millisecond }

type runSpec struct {
	Address, Store                                                 string
	States                                                         []stateSpec
	Inputs                                                         []inputSpec
	OnTimer                                                        map[string]script
	OnExpiry, OnWindow                                             script
	WatermarkStepMs, CommitEveryMs, HandlerTimeoutMs, SinkBlocksMs milliseconds
	Concurrency, CommitRecords                                     uint32
	Update                                                         bool
	Renamed                                                        map[string]string
	Retired                                                        []string
	Drain                                                          any
}

type stateSpec struct {
	Name, Kind, Time, Renew string
	TTLMs                   milliseconds
	Notify                  bool
	Window                  *windowSpec
}

type inputSpec struct {
	Name, Live                       string
	Timed, Broadcast, Ordered        bool
	DisorderMs, IdleAfterMs, PauseMs milliseconds
	Batch                            int
	OnLate                           script
	Records                          []recordSpec
}

type recordSpec struct {
	Key              any
	Time             *int64
	Unreadable, Skip bool
	Do               script
}

func (s stateSpec) declare() ebbstore.Declaration {
	renewals := map[string]ebbstore.Renewal{"read-and-write": ebbstore.RenewOnReadAndWrite, "never": ebbstore.RenewNever}
	options := ebbstore.StateOptions{TTL: s.TTLMs.duration(), Renew: renewals[s.Renew], NotifyOnExpiry: s.Notify}
	if s.Time == "event" {
		options.Time = ebbstore.EventTime
	}
	if s.Window != nil {
		return s.Window.declare(s, options.Time)
	}
	switch s.Kind {
	case "value":
		return ebbstore.NewValueState(s.Name, ebbstore.String(), options)
	case "list":
		return ebbstore.NewListState(s.Name, ebbstore.String(), options)
	case "sum":
		return ebbstore.NewReducingState[int64](s.Name, ebbstore.Sum, options)
	}
	return ebbstore.NewBroadcastState(s.Name, ebbstore.String(), ebbstore.String(), options)
}

func (run runSpec) job() (job ebbstore.Job[line], sources []ebbstore.Feed) {
	declared := states{}
	for _, state := range run.States {
		declared[state.Name] = state.declare()
		job.States = append(job.States, declared[state.Name])
	}
	for _, spec := range run.Inputs {
		input := spec.input(declared)
		job.Inputs = append(job.Inputs, input)
		sources = append(sources, input.From(ebbstore.Source[recordSpec]{Read: spec.read}))
	}
	job.WatermarkStep = run.WatermarkStepMs.duration()
	job.OnRejected = func(c ebbstore.Context[line], r ebbstore.Rejection) error {
		return c.Emit(line{"rejected", r.Reason, r.Input, fmt.Sprint(r.Record.Offset), r.Message})
	}
	if run.OnTimer != nil {
		job.OnTimer = func(c ebbstore.Context[line], timer ebbstore.Timer) error {
			what := fmt.Sprintf("timer %s %d", timer.Namespace, timer.Time.UnixMilli())
			return handler{c, declared, what, timer.Time.UnixMilli()}.run(run.OnTimer[timer.Namespace])
		}
	}
	if run.OnExpiry != nil {
		job.OnExpiry = func(c ebbstore.Context[line], event ebbstore.Event) error {
			value, err := declared.expired(event)
			if err != nil {
				return err
			}
			deadlineMs := event.Expiry.ExpiresAt.UnixMilli()
			what := fmt.Sprintf("expiry %s %v %d", event.Expiry.State, value, deadlineMs)
			return handler{c, declared, what, deadlineMs}.run(run.OnExpiry)
		}
	}
	if run.OnWindow != nil {
		job.OnWindow = declared.windowHandlers(run.OnWindow)
	}
	return job, sources
}

//lint:ignore ST1005 The scenarios expect these words.
var errUnreadable, errThrown = errors.New("Unreadable on purpose."), errors.New("Thrown on purpose.")

func (spec inputSpec) input(declared states) *ebbstore.Input[recordSpec, recordSpec, line] {
	input := &ebbstore.Input[recordSpec, recordSpec, line]{
		Name:      spec.Name,
		Broadcast: spec.Broadcast,
		Disorder:  spec.DisorderMs.duration(),
		IdleAfter: spec.IdleAfterMs.duration(),
		Decode: func(record ebbstore.Record[recordSpec]) (recordSpec, error) {
			switch {
			case record.Value.Unreadable:
				return recordSpec{}, errUnreadable
			case record.Value.Skip:
				return recordSpec{}, ebbstore.ErrSkip
			}
			return record.Value, nil
		},
		OnRecord: func(c ebbstore.Context[line], record recordSpec) error {
			return handler{c, declared, "record", *cmp.Or(record.Time, new(int64))}.run(record.Do)
		},
	}
	if spec.OnLate != nil {
		input.OnLate = func(c ebbstore.Context[line], record recordSpec) error {
			return handler{c, declared, "late", *record.Time}.run(spec.OnLate)
		}
	}
	if spec.Ordered {
		input.Ordered = ebbstore.JSON[recordSpec]()
	}
	// Key and Time panic at a record that lacks the field, which makes it unreadable.
	if !spec.Broadcast {
		input.Key = func(record recordSpec) string {
			if number, ok := record.Key.(float64); ok {
				return ebbstore.IntKey(int64(number))
			}
			return record.Key.(string)
		}
	}
	if spec.Timed {
		input.Time = func(record recordSpec) time.Time { return time.UnixMilli(*record.Time) }
	}
	return input
}

func (spec inputSpec) read(ctx context.Context, position int64) iter.Seq2[ebbstore.SourceBatch[recordSpec], error] {
	return func(yield func(ebbstore.SourceBatch[recordSpec], error) bool) {
		var records []ebbstore.Record[recordSpec]
		for offset := position; offset < int64(len(spec.Records)); offset++ {
			records = append(records, ebbstore.Record[recordSpec]{Offset: offset, Value: spec.Records[offset]})
		}
		for batch := range slices.Chunk(records, cmp.Or(spec.Batch, len(records), 1)) {
			select {
			case <-time.After(spec.PauseMs.duration()):
			case <-ctx.Done():
				return
			}
			if !yield(ebbstore.SourceBatch[recordSpec]{Records: batch}, nil) {
				return
			}
		}
		for spec.Live == "polling" && yield(ebbstore.SourceBatch[recordSpec]{}, nil) {
		}
		if spec.Live == "silent" {
			<-ctx.Done()
		}
	}
}
