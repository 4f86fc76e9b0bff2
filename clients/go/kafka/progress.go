package kafka

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	ebbstore "ebbstore.example/client"
)

// Kafka never compacts the newest segment, so a small one keeps the topic quick to read.
var progressSettings = map[string]*string{"cleanup.policy": new("compact"), "segment.bytes": new("16777216")}

// A progress keeps what has been read of the topic with the markers, so that a later claim reads only the rest.
type progress struct {
	source
	// turn guards the rest, and the source's end.
	turn    turn
	read    ebbstore.SourceStart
	markers map[string]string
}

func newProgress(topic string, kafka []kgo.Opt, warn warner) *progress {
	return &progress{source: source{kafka: kafka, warn: warn, partition: topicPartition{topic, 0}}, turn: newTurn(), markers: map[string]string{}}
}

// markerOf gives the last marker of a transactional id, whose producer must be initialised.
func (p *progress) markerOf(ctx context.Context, client cluster, id string) (marker string, err error) {
	err = p.turn.take(ctx, func() error {
		err := p.catchUp(ctx, client)
		// Compaction can move the start of the log past what was read.
		if isAny(err, ebbstore.ErrPositionLost, ErrTopicUnsuitable) && p.read.HasPosition {
			p.read, p.markers = ebbstore.SourceStart{}, map[string]string{}
			err = p.catchUp(ctx, client)
		}
		marker = p.markers[id]
		return err
	})
	return marker, err
}

func (p *progress) catchUp(ctx context.Context, client cluster) (err error) {
	if p.read.HasPosition {
		_, err = client.describeAgain(ctx, p.partition.topic, p.read.Log.ID)
	} else {
		err = p.prepare(ctx, client)
	}
	if err != nil {
		return err
	}
	// The last stable offset would not do: another store's open transaction can lie before this store's last marker.
	if p.end, err = client.offset(ctx, p.partition, highWatermark); err != nil {
		return err
	}
	for batch, err := range p.source.read(ctx, p.read) {
		if err != nil {
			return err
		}
		for _, record := range batch.Records {
			p.markers[string(record.Value.Key)], batch.Position = string(record.Value.Value), record.Offset+1
		}
		p.read = ebbstore.SourceStart{Position: batch.Position, HasPosition: true, Log: ebbstore.Log{ID: batch.Log.ID}}
	}
	return ctx.Err()
}

// prepare creates the topic if it is missing, and checks that it keeps markers for good.
func (p *progress) prepare(ctx context.Context, client cluster) error {
	admin, topic := kadm.NewClient(client.Client), p.partition.topic
	_, err := client.describe(ctx, topic)
	if errors.Is(err, ErrTopicUnsuitable) {
		_, err = call(ctx, func(ctx context.Context) (kadm.CreateTopicResponse, error) {
			return admin.CreateTopic(ctx, 1, -1, progressSettings, topic)
		})
		if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return failedTo(err, "create the progress topic %q, which needs one partition and cleanup.policy=compact", topic)
		}
		// Brokers hear of a new topic a moment later.
		_, err = call(ctx, func(ctx context.Context) (info topicInfo, err error) {
			for info, err = client.describe(ctx, topic); errors.Is(err, ErrTopicUnsuitable); info, err = client.describe(ctx, topic) {
				pause(ctx, retryPause)
			}
			return info, err
		})
	}
	if err != nil {
		return err
	}
	return checkCompacted(ctx, admin, topic)
}

func checkCompacted(ctx context.Context, admin *kadm.Client, topic string) error {
	described, err := call(ctx, func(ctx context.Context) (kadm.ResourceConfig, error) {
		all, err := admin.DescribeTopicConfigs(ctx, topic)
		if err != nil {
			return kadm.ResourceConfig{}, err
		}
		return all.On(topic, func(config *kadm.ResourceConfig) error { return config.Err })
	})
	// A sink that may not read the settings has to trust them.
	if _, isDenied := errors.AsType[*kadm.AuthError](err); isDenied {
		return nil
	}
	for _, setting := range described.Configs {
		if policy := setting.MaybeValue(); setting.Key == "cleanup.policy" && policy != "compact" {
			return failure(ErrTopicUnsuitable, "the progress topic %q has cleanup.policy=%s, and must be compacted and nothing else, or it loses markers", topic, policy)
		}
	}
	return failedTo(err, "read the settings of topic %q", topic)
}
