package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// Kafka waits this long for a revocation, as it does for clients in other languages.
	defaultRebalanceTimeout = 5 * time.Minute
	// The next owner commits the same offsets, so a hand-over does not wait long for Kafka to take them.
	lastOffsetsTimeout = 2 * time.Second
	leaveTimeout       = 5 * time.Second
)

// connectMember gives the client that is in the group. It reads nothing, and joins once it is given a topic.
func (g *Group) connectMember() (cluster, error) {
	given := append([]kgo.Opt{kgo.ConsumerGroup(g.topics.name), kgo.RebalanceTimeout(defaultRebalanceTimeout)}, g.kafka...)
	group, err := optionValue[string](given, kgo.ConsumerGroup)
	if err != nil {
		return cluster{}, err
	}
	type partitions = map[string][]int32
	type offsets = map[string]map[int32]kgo.Offset
	return connect(given, g.warn, kgo.ConsumerGroup(group), kgo.DisableAutoCommit(), kgo.WithHooks(sessionHook{g}),
		kgo.AdjustFetchOffsetsFn(func(context.Context, offsets) (offsets, error) { return offsets{}, nil }),
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, p partitions) { g.take(p[g.topics.lead]) }),
		kgo.OnPartitionsRevoked(func(_ context.Context, _ *kgo.Client, p partitions) { g.letGo(p[g.topics.lead], g.warn) }),
		kgo.OnPartitionsLost(func(context.Context, *kgo.Client, partitions) { g.loseAll() }),
	)
}

// sessionHook hears why franz-go has to join again, which it does after any error.
type sessionHook struct{ group *Group }

func (h sessionHook) OnGroupManageError(cause error) {
	err := failedTo(cause, "stay in the group")
	_, isAnswer := errors.AsType[*kerr.Error](cause)
	switch {
	case errors.Is(cause, kerr.UnreleasedInstanceID):
		h.group.warn(fmt.Errorf("%w Waiting for its session to end; if that does not happen, a second member has the same instance id", err))
	case !isAnswer || isPassing(cause) || isOutOfStep(cause):
		h.group.warn(err)
	default:
		h.group.fail(err)
	}
}

// isOutOfStep says that the group has moved on, and the member is about to follow.
func isOutOfStep(err error) bool {
	return isAny(err, kerr.RebalanceInProgress, kerr.IllegalGeneration, kerr.UnknownMemberID, kerr.StaleMemberEpoch,
		kerr.FencedMemberEpoch, kerr.GroupIDNotFound)
}

// join returns at once. The member stays in the group until it leaves.
func (g *Group) join() {
	g.member.AddConsumeTopics(g.topics.lead)
	go func() {
		// franz-go also queues each error for a poll, where they would pile up.
		for !g.member.PollFetches(g.member.Context()).IsClientClosed() && g.member.Context().Err() == nil {
		}
	}()
}

// leave lets go of all partitions first. A static member keeps them in Kafka until its session times out.
func (g *Group) leave() {
	g.letGo(g.assigned(), g.fail)
	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	g.member.LeaveGroupContext(ctx)
	g.member.close()
}

func (g *Group) assigned() []int32 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Keys(g.assignments))
}

func (g *Group) take(partitions []int32) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.hasJoined = true
	for _, partition := range partitions {
		// One that is new to the topic must get no store. The next check of the topics stops the run.
		if g.stopping.Err() == nil && partition < g.topics.count && g.assignments[partition] == nil {
			g.assignments[partition] = g.assign(partition)
		}
	}
}

// loseAll rolls back, since the partitions may have other owners already.
func (g *Group) loseAll() {
	g.mu.Lock()
	for partition, a := range g.assignments {
		a.abandon()
		g.offsets.forget(partition)
	}
	g.mu.Unlock()
	g.letGo(g.assigned(), g.warn)
}

// letGo returns once the partitions can move.
func (g *Group) letGo(partitions []int32, onError func(error)) {
	if len(partitions) == 0 {
		return
	}
	var releases sync.WaitGroup
	g.mu.Lock()
	for _, partition := range partitions {
		if a := g.assignments[partition]; a != nil {
			releases.Go(func() {
				if err := a.release(); err != nil {
					onError(err)
				}
			})
		}
	}
	g.mu.Unlock()
	releases.Wait()

	ctx, cancel := context.WithTimeout(g.ctx, lastOffsetsTimeout)
	defer cancel()
	g.sendOffsets(ctx)
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, partition := range partitions {
		delete(g.assignments, partition)
		g.offsets.forget(partition)
	}
}

func (g *Group) sendOffsets(ctx context.Context) {
	// A commit also times out while it waits for a rebalance.
	if err := g.offsets.send(ctx); err != nil && !isOutOfStep(err) && !isAny(err, context.DeadlineExceeded, context.Canceled) {
		g.warn(err)
	}
}
