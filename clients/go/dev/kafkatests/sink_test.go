package kafkatests

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	ebbstore "ebbstore.example/client"
	"ebbstore.example/client/dev/testserver"
	"ebbstore.example/client/kafka"
)

type workerOptions = ebbstore.WorkerOptions[string]

// createTopic gives the name of a new topic, once the broker knows it.
func createTopic(t *testing.T, role string) string {
	topic := t.Name() + "-" + role
	_, err := admin.CreateTopic(t.Context(), 1, 1, nil, topic)
	succeeds(t, err)
	for ; ; time.Sleep(50 * time.Millisecond) {
		if ends, err := admin.ListEndOffsets(t.Context(), topic); err == nil && ends.Error() == nil {
			return topic
		}
	}
}

func attached(t *testing.T, options kafka.SinkOptions[string]) (worker workerOptions) {
	options.Kafka, options.OnWarning = append([]kgo.Opt{kgo.RecordDeliveryTimeout(3 * time.Minute)}, brokers...), func(error) {}
	sink, err := kafka.NewSink(options)
	succeeds(t, err)
	t.Cleanup(sink.Close)
	sink.Attach(&worker)
	return worker
}

// open waits out a broker that is still loading, as a worker would.
func open(ctx context.Context, worker workerOptions) (ebbstore.Publisher, string, error) {
	for {
		publisher, marker, err := worker.TransactionalSink.Open(ctx, "store")
		if !errors.Is(err, ebbstore.ErrSinkUnavailable) || ctx.Err() != nil {
			return publisher, marker, err
		}
	}
}

func TestAWorkerWithNoGroup(t *testing.T) {
	server, err := testserver.Start()
	succeeds(t, err)
	defer server.Dispose()
	client, err := ebbstore.Connect(server.Addresses[0], ebbstore.Config{})
	succeeds(t, err)
	defer client.Close()
	in, out := createTopic(t, "in"), createTopic(t, "out")
	source := func(topic string) ebbstore.Source[*kgo.Record] {
		return kafka.NewSource(kafka.SourceOptions{Kafka: brokers, Topic: topic, Bounded: true})
	}
	// A record that is older than the delivery timeout must not count as timed out.
	dated := func(value string, record *kgo.Record) error {
		record.Value, record.Timestamp = []byte(value), time.UnixMilli(5)
		return nil
	}
	write := attached(t, kafka.SinkOptions[string]{Topic: in, Encode: dated}).Sink
	succeeds(t, write(t.Context(), []ebbstore.Output[string]{{Value: "a"}, {Value: "b"}}))

	input := &ebbstore.Input[*kgo.Record, string, string]{
		Name:     "in",
		Decode:   func(record kafka.Record) (string, error) { return string(record.Value.Value), nil },
		Key:      func(string) string { return "k" },
		OnRecord: func(c ebbstore.Context[string], value string) error { return c.Emit(value) },
	}
	job := ebbstore.Job[string]{
		Inputs:     []ebbstore.JobInput[string]{input},
		OnRejected: func(_ ebbstore.Context[string], r ebbstore.Rejection) error { return errors.New(r.Message) },
	}
	options := attached(t, kafka.SinkOptions[string]{Topic: out, Encode: dated, ExactlyOnce: true})
	options.Store, options.Sources = "lone", []ebbstore.Feed{input.From(source(in))}
	worker, err := ebbstore.NewWorker(client, job, options)
	succeeds(t, err)
	succeeds(t, worker.Run(t.Context()))

	// A commit returns before readers can see it.
	var got []string
	for len(got) == 0 {
		for batch, err := range source(out).ReadFrom(t.Context(), ebbstore.SourceStart{}) {
			succeeds(t, err)
			for _, r := range batch.Records {
				got = append(got, fmt.Sprintf("%s=%s at %d, %s", r.Value.Key, r.Value.Value, r.Value.Timestamp.UnixMilli(), r.Value.Headers[0].Value))
			}
		}
	}
	if want := []string{"k=a at 5, lone/record:in:0#0", "k=b at 5, lone/record:in:1#0"}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestAMarkerBehindAnOpenTransactionIsWaitedFor(t *testing.T) {
	ctx, progress := t.Context(), t.Name()+"-progress"
	worker := attached(t, kafka.SinkOptions[string]{Topic: "unused", ExactlyOnce: true, TransactionalIDPrefix: t.Name(), ProgressTopic: progress})
	first, _, err := open(ctx, worker)
	succeeds(t, err)
	defer first.Close()

	other, err := kgo.NewClient(slices.Concat(brokers, []kgo.Opt{kgo.TransactionalID("other"), kgo.TransactionTimeout(5 * time.Minute)})...)
	succeeds(t, err)
	defer other.Close()
	succeeds(t, other.BeginTransaction())
	succeeds(t, other.ProduceSync(ctx, &kgo.Record{Topic: progress, Key: []byte("other")}).FirstErr())
	succeeds(t, first.Publish(ctx, nil, "stored"))

	hasty, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if _, marker, err := open(hasty, worker); err == nil {
		t.Fatalf("got the marker %q while the last one could not be read", marker)
	}
	succeeds(t, other.EndTransaction(ctx, kgo.TryAbort))
	second, marker, err := open(ctx, worker)
	succeeds(t, err)
	defer second.Close()
	if marker != "stored" {
		t.Fatalf("got the marker %q", marker)
	}
	if err := first.Publish(ctx, nil, "stale"); !errors.Is(err, ebbstore.ErrSinkUnavailable) {
		t.Fatalf("a fenced publisher got the error %v", err)
	}
}

func TestAProgressTopicMustBeCompacted(t *testing.T) {
	worker := attached(t, kafka.SinkOptions[string]{Topic: "unused", ExactlyOnce: true, ProgressTopic: createTopic(t, "progress")})
	if _, _, err := open(t.Context(), worker); !errors.Is(err, kafka.ErrTopicUnsuitable) {
		t.Fatalf("got the error %v", err)
	}
}
