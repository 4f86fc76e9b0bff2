package kafka

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	ebbstore "ebbstore.example/client"
)

const callTimeout = 10 * time.Second

// A cluster is a client of franz-go, with the questions that this package asks of Kafka.
type cluster struct {
	*kgo.Client
	cancel context.CancelFunc
}

// connect gives a client with the user's options, and then those that overrule them. It is in no group unless
// the latter say so.
func connect(given []kgo.Opt, warn warner, fixed ...kgo.Opt) (cluster, error) {
	ctx, cancel := context.WithCancel(context.Background())
	// With franz-go's 5 s, a new topic or leader would be found only after that long.
	defaults := []kgo.Opt{kgo.MetadataMinAge(retryPause), kgo.WithHooks(warn)}
	client, err := kgo.NewClient(slices.Concat(defaults, given, []kgo.Opt{kgo.WithContext(ctx), kgo.ConsumerGroup("")}, fixed)...)
	if err != nil {
		cancel()
		return cluster{}, badOptions(err)
	}
	return cluster{client, cancel}, nil
}

// optionValue gives what the options say of one setting, which only a client can tell.
func optionValue[T any](options []kgo.Opt, option any) (value T, err error) {
	client, err := kgo.NewClient(options...)
	if err != nil {
		return value, badOptions(err)
	}
	defer client.Close()
	return client.OptValue(option).(T), nil
}

func badOptions(cause error) error {
	return failure(ebbstore.ErrInvalidOperation, "franz-go refuses the options: %w", cause)
}

// close waits for no broker.
func (c cluster) close() {
	c.cancel()
	c.Close()
}

// call limits the time of one request, which franz-go would repeat for longer.
func call[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return request(ctx)
}

type topicInfo struct {
	id         string
	partitions int32
}

// logID gives a topic's id as Kafka writes it, or "" if the broker has none.
func logID(id [16]byte) string {
	if id == [16]byte{} {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(id[:])
}

// describe asks a broker, since kadm answers from a cache. It never creates the topic, and gives
// [ErrTopicUnsuitable] if there is none.
func (c cluster) describe(ctx context.Context, topic string) (topicInfo, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics, request.AllowAutoTopicCreation = []kmsg.MetadataRequestTopic{{Topic: &topic}}, false
	response, err := call(ctx, func(ctx context.Context) (*kmsg.MetadataResponse, error) { return request.RequestWith(ctx, c) })
	if err == nil && len(response.Topics) == 1 {
		found := response.Topics[0]
		if err = kerr.ErrorForCode(found.ErrorCode); err == nil {
			return topicInfo{logID(found.TopicID), int32(len(found.Partitions))}, nil
		}
	}
	if err == nil || errors.Is(err, kerr.UnknownTopicOrPartition) {
		return topicInfo{}, failure(ErrTopicUnsuitable, "Kafka has no topic %q", topic)
	}
	return topicInfo{}, failedTo(err, "describe topic %q", topic)
}

// describeAgain is for a topic that was there, and has to have the same id still.
func (c cluster) describeAgain(ctx context.Context, topic, id string) (topicInfo, error) {
	info, err := c.describe(ctx, topic)
	if errors.Is(err, ErrTopicUnsuitable) || err == nil && !isSameLog(id, info.id) {
		err = topicReplaced(topic)
	}
	return info, err
}

func isSameLog(id, other string) bool { return id == other || id == "" || other == "" }

func topicReplaced(topic string) error {
	return failure(ebbstore.ErrPositionLost, "topic %q was deleted or created anew since it was read. Set the store's position, or drop the store", topic)
}

type topicPartition struct {
	topic string
	index int32
}

func (p topicPartition) String() string {
	return fmt.Sprintf("partition %d of topic %q", p.index, p.topic)
}

// A bound is one of a partition's ends, as a ListOffsets request names it.
type bound struct {
	timestamp int64
	isolation int8
}

var (
	logStart      = bound{-2, 0}
	highWatermark = bound{-1, 0}
	// lastStable is where the oldest open transaction begins, or else the high watermark.
	lastStable = bound{-1, 1}
)

// offset asks for one partition, where kadm would need the leaders of all.
func (c cluster) offset(ctx context.Context, p topicPartition, b bound) (int64, error) {
	wanted := kmsg.NewListOffsetsRequestTopicPartition()
	wanted.Partition, wanted.Timestamp = p.index, b.timestamp
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = b.isolation
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: p.topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{wanted}}}
	offset, err := call(ctx, func(ctx context.Context) (int64, error) {
		response, err := request.RequestWith(ctx, c)
		if err != nil {
			return 0, err
		}
		if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
			return 0, kerr.UnknownTopicOrPartition
		}
		found := response.Topics[0].Partitions[0]
		return found.Offset, kerr.ErrorForCode(found.ErrorCode)
	})
	return offset, failedTo(err, "find the offsets of %v", p)
}

// epochEnd gives the offset at which a leader epoch ends, or -1 if the log has not got that far.
func (c cluster) epochEnd(ctx context.Context, p topicPartition, epoch int32) (int64, error) {
	offset, err := call(ctx, func(ctx context.Context) (int64, error) {
		ends, err := kadm.NewClient(c.Client).OffsetForLeaderEpoch(ctx, kadm.OffsetForLeaderEpochRequest{p.topic: {p.index: epoch}})
		if shards, ok := errors.AsType[*kadm.ShardErrors](err); ok {
			err = shards.Errs[0].Err
		}
		if err != nil {
			return 0, err
		}
		return ends[p.topic][p.index].EndOffset, ends[p.topic][p.index].Err
	})
	return offset, failedTo(err, "check the leader epoch of %v", p)
}
