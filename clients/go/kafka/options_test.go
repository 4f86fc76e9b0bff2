package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	ebbstore "ebbstore.example/client"
)

// These tests need no broker. test/kafka has those that do.

// unanswered has every connection time out, without using the network.
var unanswered = kgo.Dialer(func(context.Context, string, string) (net.Conn, error) {
	return nil, &net.OpError{Op: "dial", Err: os.ErrDeadlineExceeded}
})

func says(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one that says %q", err, text)
	}
}

func TestASinkIsCheckedWhenItIsMade(t *testing.T) {
	for text, options := range map[string]SinkOptions[int]{
		"needs a Topic":    {},
		"Murmur2 or CRC32": {Topic: "out", Partitioner: 9},
		"franz-go refuses": {Topic: "out", Kafka: []kgo.Opt{unanswered, kgo.RequiredAcks(kgo.NoAck())}},
	} {
		_, err := NewSink(options)
		says(t, err, text)
	}
}

func TestAGroupIsCheckedWhenItIsMade(t *testing.T) {
	client, err := ebbstore.Connect("unix:"+t.TempDir()+"/unused", ebbstore.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	input := &ebbstore.Input[*kgo.Record, string, int]{Name: "in"}
	topics := []Feed{Topic(input, "in")}
	for text, options := range map[string]GroupOptions[int]{
		"needs a Name":          {Topics: topics},
		"0 topics for 1 inputs": {Name: "g"},
		"give it a unit":        {Name: "g", Topics: topics, ReleaseTimeout: 45},
		"hooks itself":          {Name: "g", Topics: topics, Worker: ebbstore.WorkerOptions[int]{OnRetry: func(error) {}}},
		"needs OnRejected":      {Name: "g", Topics: topics},
	} {
		_, err := NewGroup(client, ebbstore.Job[int]{Inputs: []ebbstore.JobInput[int]{input}}, options)
		says(t, err, text)
	}
}

func TestKeysGoWhereOtherClientsPutThem(t *testing.T) {
	// The hash of "foobar" in Kafka's own tests of murmur2, and the check value of CRC-32.
	for _, c := range []struct {
		partitioner ebbstore.Partitioner
		key         string
		want        int
	}{{ebbstore.Murmur2, "foobar", (-790332482 & 0x7fffffff) % 1000}, {ebbstore.CRC32, "123456789", 0xcbf43926 % 1000}} {
		p, record := partitioner{hashes[c.partitioner], "progress"}, &kgo.Record{Key: []byte(c.key)}
		if got, marker := p.ForTopic("out").Partition(record, 1000), p.ForTopic("progress").Partition(record, 1000); got != c.want || marker != 0 {
			t.Errorf("%q goes to %d, and to %d as a marker; want %d and 0", c.key, got, marker, c.want)
		}
	}
}

func TestEncodeStartsFromTheKeyAndTheTopic(t *testing.T) {
	sink, err := NewSink(SinkOptions[string]{Kafka: []kgo.Opt{unanswered}, Topic: "out", Encode: func(value string, record *kgo.Record) error {
		record.Topic, record.Value, record.Headers = record.Topic+"-2", []byte(value), []kgo.RecordHeader{{Key: "own", Value: record.Key}}
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	var messages []ebbstore.OutboxMessage
	for _, key := range []string{"a", "b"} {
		m, _ := sink.encode(ebbstore.Output[string]{ID: "id-" + key, Key: key, HasKey: true, Value: "v"})
		messages = append(messages, m)
	}
	var got string
	for _, record := range recordsOf(messages) {
		got += fmt.Sprintf("%s %s %s %s;", record.Topic, record.Key, record.Value, record.Headers)
	}
	if want := "out-2 a v [{own a} {ebbstore-id id-a}];out-2 b v [{own b} {ebbstore-id id-b}];"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAWriteGoesOnWhenFranzGoGivesUp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	sink, err := NewSink(SinkOptions[int]{
		Kafka: []kgo.Opt{unanswered, kgo.RecordRetries(0), kgo.RequestRetries(0)}, Topic: "out",
		OnWarning: func(err error) {
			if strings.Contains(err.Error(), "write output first") {
				cancel()
			}
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer sink.Close()
	if err := sink.Write(ctx, []ebbstore.Output[int]{{ID: "first"}}); !errors.Is(err, context.Canceled) {
		t.Errorf("got the error %v, want a warning and then the end of the context", err)
	}
}

func TestOnlyWhatMayPassIsAnOutage(t *testing.T) {
	for err, want := range map[error]bool{
		failedTo(kerr.ProducerFenced, "commit"):                      true,
		failedTo(kerr.NotEnoughReplicas, "write"):                    true,
		failedTo(kgo.ErrRecordTimeout, "write"):                      true,
		failedTo(kerr.TransactionalIDAuthorizationFailed, "commit"):  false,
		failure(ErrTopicUnsuitable, "not compacted"):                 false,
		refusal{failedTo(kerr.NotEnoughReplicas, "write in a hook")}: false,
	} {
		if errors.Is(markOutage(err), ebbstore.ErrSinkUnavailable) != want {
			t.Errorf("%v: want %t", err, want)
		}
	}
}
