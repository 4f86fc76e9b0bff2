package main

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	ebbstore "ebbstore.example/client"
	"ebbstore.example/client/kafka"
)

const visitPause = 20 * time.Second

var (
	count    = ebbstore.NewReducingState[int64]("count", ebbstore.Sum, ebbstore.StateOptions{})
	tag      = ebbstore.NewValueState("tag", ebbstore.String(), ebbstore.StateOptions{})
	rules    = ebbstore.NewBroadcastState("rules", ebbstore.String(), ebbstore.String(), ebbstore.StateOptions{})
	visits   = ebbstore.NewWindowedStatsState("visit", ebbstore.Sessions{Gap: visitPause})
	requests = ebbstore.NewReducingState[int64]("requests", ebbstore.Sum, ebbstore.StateOptions{})
)

// A member is a job, with the topic of each input.
type member[O any] struct {
	ebbstore.Job[O]
	topics map[string]string
	feeds  []kafka.Feed
}

func addInput[T, O any](m *member[O], input *ebbstore.Input[*kgo.Record, T, O]) {
	m.Inputs, m.feeds = append(m.Inputs, input), append(m.feeds, kafka.Topic(input, m.topics[input.Name]))
}

func keyed[O any](name string, onRecord func(ebbstore.Context[O], *kgo.Record) error) *ebbstore.Input[*kgo.Record, *kgo.Record, O] {
	return &ebbstore.Input[*kgo.Record, *kgo.Record, O]{
		Name: name,
		Decode: func(record kafka.Record) (*kgo.Record, error) {
			if record.Value.Key == nil {
				return nil, errors.New("the record has no key")
			}
			return record.Value, nil
		},
		Key:      func(record *kgo.Record) string { return string(record.Key) },
		OnRecord: onRecord,
	}
}

// increment reads the count that came with the call, where AddAndGet would wait for the server.
func increment(c ebbstore.Scope) (int64, error) {
	before, _, err := count.In(c).Get()
	return before + 1, cmp.Or(err, count.In(c).Add(1))
}

func defineCount(m *member[int64]) {
	m.States = []ebbstore.Declaration{count}
	addInput(m, keyed("in", func(c ebbstore.Context[int64], _ *kgo.Record) error {
		counted, err := increment(c)
		return cmp.Or(err, c.Emit(counted))
	}))
}

type tagged struct {
	Count    int64  `json:"count"`
	Tag      string `json:"tag"`
	Previous string `json:"previous"`
	Padding  string `json:"padding"`
}

func defineTagged(m *member[tagged]) {
	m.States = []ebbstore.Declaration{count, tag}
	addInput(m, keyed("in", func(c ebbstore.Context[tagged], record *kgo.Record) error {
		if record.Value == nil {
			return cmp.Or(count.In(c).Clear(), tag.In(c).Clear())
		}
		padding, err := strconv.Atoi(cmp.Or(string(record.Value), "0"))
		if err != nil {
			return err
		}
		output := tagged{Tag: rand.Text(), Padding: strings.Repeat("x", padding)}
		if output.Previous, _, err = tag.In(c).Get(); err != nil {
			return err
		}
		output.Count, err = increment(c)
		return cmp.Or(err, tag.In(c).Put(output.Tag), c.Emit(output))
	}))
}

func defineMerge(m *member[string]) {
	timestamp := func(record *kgo.Record) time.Time { return record.Timestamp }
	m.States = []ebbstore.Declaration{count, rules}
	m.OnTimer = func(c ebbstore.Context[string], timer ebbstore.Timer) error {
		return c.Emit(fmt.Sprint("timer ", timer.Time.UnixMilli()))
	}
	addInput(m, &ebbstore.Input[*kgo.Record, *kgo.Record, string]{
		Name: "rules", Broadcast: true, Time: timestamp,
		Decode: func(record kafka.Record) (*kgo.Record, error) { return record.Value, nil },
		OnRecord: func(c ebbstore.Context[string], rule *kgo.Record) error {
			return rules.In(c).Put("mode", string(rule.Value))
		},
	})
	for _, name := range []string{"left", "right"} {
		input := keyed(name, func(c ebbstore.Context[string], record *kgo.Record) error {
			if len(record.Value) > 0 {
				dueMs, err := strconv.ParseInt(string(record.Value), 10, 64)
				if err != nil {
					return err
				}
				c.SetTimer(time.UnixMilli(dueMs))
			}
			mode, _, err := rules.In(c).Get("mode")
			if err != nil {
				return err
			}
			counted, err := increment(c)
			return cmp.Or(err, c.Emit(fmt.Sprintf("%s %d %s", name, counted, cmp.Or(mode, "none"))))
		})
		input.Time = timestamp
		addInput(m, input)
	}
}

type request struct {
	TimeMs  int64 `json:"time_ms"`
	Visitor string
	Bytes   float64
}

type visit struct {
	Visitor  string `json:"visitor"`
	FirstMs  int64  `json:"first_ms"`
	LastMs   int64  `json:"last_ms"`
	Requests int64  `json:"requests"`
	Bytes    int64  `json:"bytes"`
}

func defineVisits(m *member[visit]) {
	m.States = []ebbstore.Declaration{visits, requests}
	m.OnWindow = append(m.OnWindow, ebbstore.HandleWindows(visits, func(c ebbstore.Context[visit], w ebbstore.Window[ebbstore.Stats]) error {
		return c.Emit(visit{w.Key, w.Start.UnixMilli(), w.End.Add(-visitPause).UnixMilli(), w.Value.Count, int64(w.Value.Sum)})
	}))
	addInput(m, &ebbstore.Input[*kgo.Record, request, visit]{
		Name: "requests",
		Decode: func(record kafka.Record) (r request, err error) {
			err = json.Unmarshal(record.Value.Value, &r)
			return r, err
		},
		Key:      func(r request) string { return r.Visitor },
		Time:     func(r request) time.Time { return time.UnixMilli(r.TimeMs) },
		Disorder: time.Minute,
		OnRecord: func(c ebbstore.Context[visit], r request) error {
			return cmp.Or(visits.In(c).Add(r.Bytes), requests.In(c).Add(1))
		},
	})
}
