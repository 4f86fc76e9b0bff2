package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	ebbstore "ebbstore.example/client"
)

// IDHeader names the header that has the output's id.
const IDHeader = "ebbstore-id"

// SinkOptions say where and how outputs are written. A zero field stands for its default.
type SinkOptions[O any] struct {
	// Kafka has franz-go's options, such as [kgo.SeedBrokers]. Those for partitioning, buffering and flushing are
	// overruled. [kgo.RecordDeliveryTimeout] limits each write, whatever the records' times are, and is 5 minutes by
	// default. [kgo.TransactionTimeout] is 20 s.
	Kafka []kgo.Opt
	Topic string
	// Encode gets a record with the sink's topic and the key that was being handled. It sets the Value, or leaves it nil
	// for a tombstone, and may set Key, Topic, Timestamp and Headers. Default: the value as JSON.
	Encode func(value O, record *kgo.Record) error
	// Partitioner is [ebbstore.Murmur2] by default.
	Partitioner ebbstore.Partitioner

	// ExactlyOnce publishes outputs in transactions, so that a read_committed consumer sees each once.
	ExactlyOnce bool
	// TransactionalIDPrefix comes before a dot and the store's name. Default: "ebbstore".
	TransactionalIDPrefix string
	// ProgressTopic keeps each store's marker. The sink creates it if it is missing. Default: "ebbstore-progress".
	ProgressTopic string

	// OnUndeliverable gets an output that is refused for its size, perhaps again after a crash. If it returns nil, the
	// job goes on without that output. With no hook, the run fails.
	OnUndeliverable func(ctx context.Context, message ebbstore.OutboxMessage, cause error) error
	// OnWarning hears of outages that are waited out. Default: the standard logger, once a minute for each message.
	OnWarning func(error)
}

// A Sink writes outputs to Kafka. Any number of workers can share one, and may then call its hooks concurrently.
type Sink[O any] struct {
	options  SinkOptions[O]
	settings producerSettings

	mu sync.Mutex
	// idle has the producers that no write is using.
	idle     []*producer
	isClosed bool

	progress *progress
}

// NewSink checks the options. It does not call Kafka.
func NewSink[O any](options SinkOptions[O]) (*Sink[O], error) {
	if options.Topic == "" {
		return nil, failure(ebbstore.ErrInvalidOperation, "the sink needs a Topic")
	}
	hash, ok := hashes[cmp.Or(options.Partitioner, ebbstore.Murmur2)]
	if !ok {
		return nil, failure(ebbstore.ErrInvalidOperation, "the sink's Partitioner must be Murmur2 or CRC32")
	}
	timeout, err := optionValue[time.Duration](options.Kafka, kgo.RecordDeliveryTimeout)
	if err != nil {
		return nil, err
	}
	s := &Sink[O]{options: options}
	s.settings = producerSettings{options.Kafka, orLog(options.OnWarning), partitioner{keyed: hash}, cmp.Or(timeout, defaultDeliveryTimeout), s.giveUp}
	if options.ExactlyOnce {
		s.progress = newProgress(cmp.Or(options.ProgressTopic, "ebbstore-progress"), options.Kafka, s.settings.warn)
		s.settings.partitioner.progressTopic = s.progress.partition.topic
	}
	return s, nil
}

// Attach makes it the main sink of a worker, of the kind that ExactlyOnce asks for. A group takes it as
// [GroupOptions.Sink].
func (s *Sink[O]) Attach(options *ebbstore.WorkerOptions[O]) {
	if s.options.ExactlyOnce {
		options.TransactionalSink = transactional[O]{s}
	} else {
		options.Sink = s.Write
	}
}

// Write is an [ebbstore.Sink] that delivers at least once, such as for a side output. It returns when all replicas
// in sync have the outputs.
func (s *Sink[O]) Write(ctx context.Context, outputs []ebbstore.Output[O]) (err error) {
	if s.options.ExactlyOnce {
		return failure(ebbstore.ErrInvalidOperation, "only a worker's main sink can be ExactlyOnce; give it to Attach or GroupOptions.Sink")
	}
	messages := make([]ebbstore.OutboxMessage, len(outputs))
	for at, output := range outputs {
		if messages[at], err = s.encode(output); err != nil {
			return err
		}
	}
	// franz-go gives up on some faults that pass, such as a connection that is not answered.
	return s.settings.inTime(ctx, func(ctx context.Context) error {
		return s.settings.warn.patiently(ctx, func() error { return s.send(ctx, messages) })
	})
}

func (s *Sink[O]) send(ctx context.Context, messages []ebbstore.OutboxMessage) error {
	p, err := s.borrow()
	if err != nil {
		return err
	}
	if err := p.send(ctx, messages); err != nil {
		p.close()
		return err
	}
	s.giveBack(p)
	return nil
}

// Close ends the sink's connections. Call it once the workers have stopped.
func (s *Sink[O]) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.idle {
		p.close()
	}
	s.idle, s.isClosed = nil, true
}

// borrow gives a producer to one write alone, since a refused batch takes all that is queued behind it along.
func (s *Sink[O]) borrow() (*producer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isClosed {
		return nil, failure(ebbstore.ErrClosed, "the sink is closed")
	}
	if len(s.idle) == 0 {
		return s.settings.connect()
	}
	p := s.idle[len(s.idle)-1]
	s.idle = s.idle[:len(s.idle)-1]
	return p, nil
}

func (s *Sink[O]) giveBack(p *producer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isClosed {
		p.close()
	} else {
		s.idle = append(s.idle, p)
	}
}

func (s *Sink[O]) encode(output ebbstore.Output[O]) (m ebbstore.OutboxMessage, err error) {
	m.ID, m.Destination = output.ID, s.options.Topic
	if output.HasKey {
		m.Key = []byte(output.Key)
	}
	if s.options.Encode == nil {
		m.Value, err = json.Marshal(output.Value)
	} else {
		record := kgo.Record{Topic: m.Destination, Key: m.Key}
		err = s.options.Encode(output.Value, &record)
		m.Destination, m.Key, m.Value, m.Time = cmp.Or(record.Topic, m.Destination), record.Key, record.Value, record.Timestamp
		for _, header := range record.Headers {
			m.Headers = append(m.Headers, ebbstore.OutboxHeader{Name: header.Key, Value: header.Value})
		}
	}
	if err != nil {
		err = failure(ebbstore.ErrCodecFailed, "could not encode output %q: %w", output.ID, err)
	}
	return m, err
}

// giveUp gives nil if the job may go on without the message.
func (s *Sink[O]) giveUp(ctx context.Context, m ebbstore.OutboxMessage, cause error) error {
	err := failedTo(cause, "write output %s of %d bytes to topic %q", m.ID, len(m.Value), m.Destination)
	if s.options.OnUndeliverable == nil {
		return refusal{fmt.Errorf("%w; to go on without it, give the sink OnUndeliverable", err)}
	}
	if err := s.options.OnUndeliverable(ctx, m, err); err != nil {
		return refusal{err}
	}
	return nil
}
