package kafka

import (
	"context"
	"iter"
	"math"

	"github.com/twmb/franz-go/pkg/kgo"

	ebbstore "ebbstore.example/client"
)

// A Record is what an input's Decode gets. Its Value is franz-go's record, in which a missing key and a tombstone's
// value are nil.
type Record = ebbstore.Record[*kgo.Record]

type batch = ebbstore.SourceBatch[*kgo.Record]

// SourceOptions name one partition.
type SourceOptions struct {
	// Kafka has franz-go's options, such as [kgo.SeedBrokers]. Those for groups, offsets and isolation are overruled.
	Kafka     []kgo.Opt
	Topic     string
	Partition int32
	// Bounded ends the source where the partition ends when it is first read.
	Bounded bool
	// OnWarning hears of outages that are waited out. Default: the standard logger, once a minute for each message.
	OnWarning func(error)
}

// NewSource gives one partition as the source of one worker, with no group.
func NewSource(options SourceOptions) ebbstore.Source[*kgo.Record] {
	s := &source{options.Kafka, orLog(options.OnWarning), topicPartition{options.Topic, options.Partition}, endless}
	if options.Bounded {
		s.end = presentEnd
	}
	return ebbstore.Source[*kgo.Record]{ReadFrom: s.read}
}

// The ends of a source that are not offsets.
const (
	endless    = math.MaxInt64
	presentEnd = -1
)

// A source has a client of its own for each reading. So a slow store holds back no other, and every store can keep
// its own place in a broadcast topic.
type source struct {
	kafka     []kgo.Opt
	warn      warner
	partition topicPartition
	end       int64
}

func (s *source) read(ctx context.Context, start ebbstore.SourceStart) iter.Seq2[batch, error] {
	return func(yield func(batch, error) bool) {
		client, err := connect(s.kafka, s.warn,
			kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
			// A transaction's marker is all that shows how far the reading has got.
			kgo.KeepControlRecords(),
			kgo.DisableFetchSessions(),
		)
		if err == nil {
			defer client.close()
			r := reading{source: s, client: client, start: start, yield: yield}
			err = r.run(ctx)
		}
		if err != nil && err != errUnwanted && ctx.Err() == nil {
			yield(batch{}, err)
		}
	}
}
