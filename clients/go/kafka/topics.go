package kafka

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	ebbstore "ebbstore.example/client"
)

// A Feed is an input with its topic. [Topic] makes one.
type Feed struct {
	input       any
	name, topic string
	isBroadcast bool
	from        func(ebbstore.Source[*kgo.Record]) ebbstore.Feed
}

// Topic pairs an input with its topic, for [GroupOptions].
func Topic[T, O any](input *ebbstore.Input[*kgo.Record, T, O], topic string) Feed {
	return Feed{input, input.Name, topic, input.Broadcast, input.From}
}

// topics are those of a job's inputs, as they are when a group starts.
type topics struct {
	// name starts the names of the stores.
	name string
	// all has the keyed inputs first, in the order of the job.
	all, keyed []Feed
	// lead is the topic whose partitions the group deals out. Those of the others go with them.
	lead  string
	count int32
	ids   map[string]string
	// ends is nil unless the run is bounded.
	ends map[topicPartition]int64
}

func topicsOf[O any](name string, inputs []ebbstore.JobInput[O], feeds []Feed) (*topics, error) {
	t := &topics{name: name, ids: map[string]string{}}
	for _, input := range inputs {
		if at := slices.IndexFunc(feeds, func(feed Feed) bool { return feed.input == input }); at >= 0 && !feeds[at].isBroadcast {
			t.keyed = append(t.keyed, feeds[at])
		}
	}
	if len(t.keyed) == 0 {
		return nil, failure(ErrTopicUnsuitable, "a group needs a topic for an input that is not broadcast")
	}
	t.lead = t.keyed[0].topic
	t.all = slices.Concat(t.keyed, slices.DeleteFunc(slices.Clone(feeds), func(feed Feed) bool { return !feed.isBroadcast }))
	return t, nil
}

// survey notes what the topics are at the start.
func (t *topics) survey(ctx context.Context, client cluster) error {
	for _, feed := range t.all {
		info, err := client.describe(ctx, feed.topic)
		if err != nil {
			return err
		}
		if t.ids[feed.topic] = info.id; feed.topic == t.lead {
			t.count = info.partitions
		}
	}
	return t.check(ctx, client)
}

// check fails unless the topics are still the same, and fit each other.
func (t *topics) check(ctx context.Context, client cluster) error {
	for _, feed := range t.all {
		info, err := client.describeAgain(ctx, feed.topic, t.ids[feed.topic])
		switch count := info.partitions; {
		case err != nil:
			return err
		case feed.topic == t.lead && count != t.count:
			return failure(ebbstore.ErrPartitionsChanged, "topic %q has %d partitions, and the stores of %q were made for %d. Stop the producers "+
				"and all workers, then run: ebbstore rescale %[3]s --from %[4]d --to %[2]d --partitioner murmur2|crc32 --keep-positions", t.lead, count, t.name, t.count)
		case feed.isBroadcast && count != 1:
			return failure(ErrTopicUnsuitable, "topic %q has %d partitions, and a broadcast topic must have one, so that all stores read it in the same order", feed.topic, count)
		case !feed.isBroadcast && count != t.count:
			return failure(ErrTopicUnsuitable, "topic %q has %d partitions, and %q has %d. Topics that feed the same stores must have equally many", feed.topic, count, t.lead, t.count)
		}
	}
	return nil
}

// findEnds bounds the run.
func (t *topics) findEnds(ctx context.Context, client cluster) (err error) {
	t.ends = map[topicPartition]int64{}
	for _, feed := range t.all {
		for index := int32(0); index < t.count && (index == 0 || !feed.isBroadcast) && err == nil; index++ {
			p := topicPartition{feed.topic, index}
			t.ends[p], err = client.offset(ctx, p, lastStable)
		}
	}
	return err
}

// sources gives those of one store.
func (t *topics) sources(partition int32, kafka []kgo.Opt, warn warner) (feeds []ebbstore.Feed) {
	for _, feed := range t.all {
		s := &source{kafka, warn, topicPartition{feed.topic, partition}, endless}
		if feed.isBroadcast {
			s.partition.index = 0
		}
		if t.ends != nil {
			s.end = t.ends[s.partition]
		}
		feeds = append(feeds, feed.from(ebbstore.Source[*kgo.Record]{ReadFrom: s.read}))
	}
	return feeds
}
