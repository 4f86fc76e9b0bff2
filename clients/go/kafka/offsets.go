package kafka

import (
	"cmp"
	"context"
	"maps"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	ebbstore "ebbstore.example/client"
)

// The marks by which the members of a bounded run tell each other that a partition is done.
const (
	// The bindings of librdkafka read and write metadata as C strings, with the NUL at their end.
	finishedMark = "ebbstore: finished\x00"
	drainedMark  = "ebbstore: drained\x00"
)

type groupOffset struct {
	offset int64
	mark   string
}

// offsets are the group's offsets in Kafka. They follow the stores' positions, and no reading starts from them.
type offsets struct {
	member cluster
	topics *topics
	// turn keeps commits in order.
	turn turn

	mu     sync.Mutex
	unsent map[topicPartition]groupOffset
}

func (o *offsets) note(partition int32, positions ebbstore.Positions, mark string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, feed := range o.topics.keyed {
		if position, ok := positions[feed.name]; ok || mark != "" {
			o.unsent[topicPartition{feed.topic, partition}] = groupOffset{position, mark}
		}
	}
}

func (o *offsets) forget(partition int32) {
	o.mu.Lock()
	defer o.mu.Unlock()
	maps.DeleteFunc(o.unsent, func(p topicPartition, _ groupOffset) bool { return p.index == partition })
}

// send commits what is noted. What fails is sent again by the next call. So is a mark, which an earlier owner's
// late commit can overwrite.
func (o *offsets) send(ctx context.Context) error {
	return o.turn.take(ctx, func() error {
		o.mu.Lock()
		sent := maps.Clone(o.unsent)
		o.mu.Unlock()
		if len(sent) == 0 {
			return nil
		}
		if err := o.commit(ctx, sent); err != nil {
			return err
		}
		o.mu.Lock()
		defer o.mu.Unlock()
		maps.DeleteFunc(o.unsent, func(p topicPartition, offset groupOffset) bool {
			taken, ok := sent[p]
			return ok && taken == offset && offset.mark == ""
		})
		return nil
	})
}

// proveMembership fails unless the broker still counts this member in, since it takes offsets from no other.
func (o *offsets) proveMembership(ctx context.Context, partition int32) error {
	return o.turn.take(ctx, func() error {
		stored, err := o.fetch(ctx)
		if err != nil {
			return err
		}
		own, _ := stored.Lookup(o.topics.lead, partition)
		return o.commit(ctx, map[topicPartition]groupOffset{{o.topics.lead, partition}: {offset: max(own.At, 0)}})
	})
}

// areAllMarked says whether every partition, whoever had it, was read to its end and given that mark.
func (o *offsets) areAllMarked(ctx context.Context, mark string) (bool, error) {
	stored, err := o.fetch(ctx)
	for _, feed := range o.topics.keyed {
		for index := range o.topics.count {
			if found, _ := stored.Lookup(feed.topic, index); found.Metadata != mark || found.At < o.topics.ends[topicPartition{feed.topic, index}] {
				return false, err
			}
		}
	}
	return true, nil
}

func (o *offsets) fetch(ctx context.Context) (kadm.OffsetResponses, error) {
	stored, err := call(ctx, func(ctx context.Context) (kadm.OffsetResponses, error) {
		group, _ := o.member.OptValue(kgo.ConsumerGroup).(string)
		return kadm.NewClient(o.member.Client).FetchOffsets(ctx, group)
	})
	return stored, failedTo(err, "read the group's offsets")
}

func (o *offsets) commit(ctx context.Context, offsets map[topicPartition]groupOffset) (err error) {
	wanted := map[string]map[int32]kgo.EpochOffset{}
	for p, offset := range offsets {
		if wanted[p.topic] == nil {
			wanted[p.topic] = map[int32]kgo.EpochOffset{}
		}
		wanted[p.topic][p.index] = kgo.EpochOffset{Epoch: -1, Offset: offset.offset}
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	ctx = kgo.PreCommitFnContext(ctx, func(request *kmsg.OffsetCommitRequest) error {
		// A group with no members takes offsets from anyone who names no generation.
		if request.MemberID == "" || request.Generation <= 0 {
			return kerr.UnknownMemberID
		}
		for _, topic := range request.Topics {
			for at, partition := range topic.Partitions {
				topic.Partitions[at].Metadata = new(offsets[topicPartition{topic.Topic, partition.Partition}].mark)
			}
		}
		return nil
	})
	o.member.CommitOffsetsSync(ctx, wanted, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, failure error) {
		if err = failure; err != nil {
			return
		}
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				err = cmp.Or(err, kerr.ErrorForCode(partition.ErrorCode))
			}
		}
	})
	return failedTo(err, "commit offsets to Kafka")
}
