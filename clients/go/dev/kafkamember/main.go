// Kafkamember is the member program of the Kafka tests. test/kafka/README.md specifies it.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	ebbstore "ebbstore.example/client"
	"ebbstore.example/client/kafka"
)

type settings struct {
	Address, Brokers, Job, Name, Output string
	Topics                              map[string]string

	Bounded                                  bool
	DrainToMs                                *int64
	GroupProtocol, Assignor, InstanceID      string
	SessionTimeoutMs, HeartbeatMs, MaxPollMs int64

	ExactlyOnce, SkipUndeliverable bool
	ProgressTopic, SinkBrokers     string
	DeliveryTimeoutMs              int64
}

type fields = map[string]any

var printing sync.Mutex

func tell(event string, line fields) {
	printing.Lock()
	defer printing.Unlock()
	line["event"] = event
	json.NewEncoder(os.Stdout).Encode(line)
}

func warn(err error) { tell("warning", fields{"message": err.Error()}) }

// timeOption gives no option for 0.
func timeOption[Opt kgo.Opt](options []kgo.Opt, option func(time.Duration) Opt, ms int64) []kgo.Opt {
	if ms == 0 {
		return options
	}
	return append(options, option(time.Duration(ms)*time.Millisecond))
}

func (s settings) consumerOptions() []kgo.Opt {
	options := []kgo.Opt{kgo.SeedBrokers(s.Brokers)}
	if s.GroupProtocol == "consumer" {
		options = append(options, kgo.ServerSideBalancer())
	}
	if s.Assignor == "range" {
		options = append(options, kgo.Balancers(kgo.RangeBalancer()))
	}
	if s.InstanceID != "" {
		options = append(options, kgo.InstanceID(s.InstanceID))
	}
	options = timeOption(options, kgo.SessionTimeout, s.SessionTimeoutMs)
	options = timeOption(options, kgo.HeartbeatInterval, s.HeartbeatMs)
	return timeOption(options, kgo.RebalanceTimeout, s.MaxPollMs)
}

func newSink[O any](s settings) (*kafka.Sink[O], error) {
	options := kafka.SinkOptions[O]{
		Kafka: timeOption([]kgo.Opt{kgo.SeedBrokers(cmp.Or(s.SinkBrokers, s.Brokers))}, kgo.RecordDeliveryTimeout, s.DeliveryTimeoutMs),
		Topic: s.Output, ExactlyOnce: s.ExactlyOnce, ProgressTopic: s.ProgressTopic, OnWarning: warn,
	}
	if s.SkipUndeliverable {
		options.OnUndeliverable = func(_ context.Context, m ebbstore.OutboxMessage, _ error) error {
			tell("undeliverable", fields{"id": m.ID, "topic": m.Destination, "key": string(m.Key), "bytes": len(m.Value)})
			return nil
		}
	}
	return kafka.NewSink(options)
}

func run[O any](s settings, define func(*member[O])) error {
	m := &member[O]{topics: s.Topics}
	m.OnRejected = func(_ ebbstore.Context[O], r ebbstore.Rejection) error {
		tell("rejected", fields{"reason": r.Reason, "offset": r.Record.Offset})
		return nil
	}
	define(m)
	client, err := ebbstore.Connect(s.Address, ebbstore.Config{})
	if err != nil {
		return err
	}
	defer client.Close()
	sink, err := newSink[O](s)
	if err != nil {
		return err
	}
	defer sink.Close()
	group, err := kafka.NewGroup(client, m.Job, kafka.GroupOptions[O]{
		Name: s.Name, Kafka: s.consumerOptions(), Topics: m.feeds, Sink: sink, Bounded: s.Bounded, OnWarning: warn,
		OnPartition: func(change kafka.Change, partition int32) { tell(string(change), fields{"partition": partition}) },
	})
	if err != nil {
		return err
	}
	ctx := context.Background()
	go func() {
		io.Copy(io.Discard, os.Stdin)
		group.Stop(ctx)
	}()
	if s.DrainToMs != nil {
		return group.DrainTo(ctx, time.UnixMilli(*s.DrainToMs))
	}
	return group.Run(ctx)
}

func runJob(s settings) error {
	switch s.Job {
	case "count":
		return run(s, defineCount)
	case "tagged":
		return run(s, defineTagged)
	case "merge":
		return run(s, defineMerge)
	case "visits":
		return run(s, defineVisits)
	}
	return fmt.Errorf("there is no job %q", s.Job)
}

func main() {
	var s settings
	if len(os.Args) != 2 || json.Unmarshal([]byte(os.Args[1]), &s) != nil {
		log.Fatal("Usage: kafkamember SETTINGS_AS_JSON")
	}
	if err := runJob(s); err != nil {
		reason, _ := errors.AsType[ebbstore.Reason](err)
		if failure, ok := errors.AsType[*ebbstore.Error](err); ok {
			reason = failure.Reason
		}
		tell("failed", fields{"reason": string(reason), "message": err.Error()})
		os.Exit(1)
	}
}
