// Package kafka runs an ebbstore job as a Kafka consumer group, on franz-go. Each partition has a store, which moves
// with it. docs/guides/kafka.md has the rules, which are the same in all languages, so one group can mix them.
//
// [NewGroup] makes a member, and [NewSink] writes its outputs, exactly once if asked. [NewSource] reads one partition
// with no group.
package kafka

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	ebbstore "ebbstore.example/client"
)

const (
	tick           = 250 * time.Millisecond
	ticksPerReport = 4
	// With the sidecar's 60 s for its last checkpoints, this fits a grace period of 120 s.
	defaultReleaseTimeout = 45 * time.Second
)

// A Change is what has happened to a partition.
type Change string

const (
	// Claimed follows each claim of the partition's store.
	Claimed Change = "claimed"
	// Released means committed and checkpointed.
	Released Change = "released"
	// Lost means rolled back.
	Lost Change = "lost"
	// Finished means read to its end, in a bounded run.
	Finished Change = "finished"
)

// GroupOptions say where and how a job runs. A zero field stands for its default. Hooks and sinks may be called
// concurrently, for different partitions.
type GroupOptions[O any] struct {
	// Name gives partition N the store Name-N. It is also the consumer group, unless Kafka has a [kgo.ConsumerGroup].
	Name string
	// Kafka has franz-go's options, such as [kgo.SeedBrokers], [kgo.InstanceID] and [kgo.ServerSideBalancer]. Leave out
	// those for topics, offsets, commits and rebalance callbacks, which are the group's own.
	Kafka []kgo.Opt
	// Topics has one [Topic] for each of the job's inputs.
	Topics []Feed
	// Sink, if set, gets the job's outputs.
	Sink *Sink[O]
	// Worker has the settings of each partition's worker, such as CommitEvery or a sink that is not Kafka. The group
	// sets Store, Sources, Partitions and the three hooks.
	Worker ebbstore.WorkerOptions[O]

	// Bounded ends the run once the group has read all that the topics held at the start.
	Bounded bool
	// ReleaseTimeout is how long a partition may take to commit and checkpoint before it is rolled back. Default: 45 s.
	ReleaseTimeout time.Duration

	OnPartition func(change Change, partition int32)
	// OnWarning hears of what is waited out. Default: the standard logger, once a minute for each message.
	OnWarning func(error)
}

// A Group is one member of a consumer group. It runs a worker for each partition that it is given. It runs once.
type Group struct {
	kafka          []kgo.Opt
	topics         *topics
	isBounded      bool
	releaseTimeout time.Duration
	onPartition    func(Change, int32)
	warn           warner
	newWorker      func(a *assignment) (*ebbstore.Worker, error)

	// These are set when the run begins. The end of ctx rolls all partitions back.
	ctx       context.Context
	runWorker func(*ebbstore.Worker, context.Context) error
	mark      string
	member    cluster
	offsets   *offsets

	stopping, abandoned context.Context
	stop, abandon       context.CancelFunc
	hasBegun            atomic.Bool
	done                chan struct{}

	mu          sync.Mutex
	assignments map[int32]*assignment
	hasJoined   bool
	// err is the first failure.
	err error
}

// NewGroup checks a job and its options. It calls neither Kafka nor the server.
func NewGroup[O any](client *ebbstore.Client, job ebbstore.Job[O], options GroupOptions[O]) (*Group, error) {
	w := options.Worker
	switch {
	case options.Name == "":
		return nil, failure(ebbstore.ErrInvalidOperation, "a group needs a Name")
	case len(options.Topics) != len(job.Inputs):
		return nil, failure(ebbstore.ErrInvalidOperation, "there are %d topics for %d inputs", len(options.Topics), len(job.Inputs))
	case options.ReleaseTimeout != 0 && options.ReleaseTimeout < time.Millisecond:
		return nil, failure(ebbstore.ErrInvalidOperation, "ReleaseTimeout is %v; give it a unit, such as time.Second", options.ReleaseTimeout)
	case w.Store != "" || w.Sources != nil || w.Partitions != ebbstore.Partitions{} || w.OnClaim != nil || w.OnCommit != nil || w.OnRetry != nil:
		return nil, failure(ebbstore.ErrInvalidOperation, "a group sets its workers' Store, Sources, Partitions and hooks itself")
	case options.Sink != nil && (w.Sink != nil || w.TransactionalSink != nil):
		return nil, failure(ebbstore.ErrInvalidOperation, "a group takes either Sink or a main sink in Worker")
	case options.Sink != nil:
		options.Sink.Attach(&w)
	}
	topics, err := topicsOf(options.Name, job.Inputs, options.Topics)
	if err != nil {
		return nil, err
	}
	g := &Group{
		kafka: options.Kafka, topics: topics, isBounded: options.Bounded, onPartition: options.OnPartition,
		releaseTimeout: cmp.Or(options.ReleaseTimeout, defaultReleaseTimeout), warn: orLog(options.OnWarning),
		done: make(chan struct{}), assignments: map[int32]*assignment{},
	}
	g.stopping, g.stop = context.WithCancel(context.Background())
	g.abandoned, g.abandon = context.WithCancel(context.Background())
	g.newWorker = func(a *assignment) (*ebbstore.Worker, error) {
		own := w
		own.Store, own.Sources = fmt.Sprintf("%s-%d", options.Name, a.partition), topics.sources(a.partition, g.kafka, g.warn)
		own.Partitions = ebbstore.Partitions{Name: options.Name, Count: uint32(topics.count)}
		own.OnClaim, own.OnCommit, own.OnRetry = a.claimed, a.committed, g.warn
		return ebbstore.NewWorker(client, job, own)
	}
	if _, err := g.newWorker(&assignment{}); err != nil {
		return nil, err
	}
	return g, nil
}

// Run works until the member is stopped, a bounded run is complete, or one partition fails. It then commits and
// checkpoints the partitions, and leaves the group. If ctx ends, it rolls them back instead.
func (g *Group) Run(ctx context.Context) error {
	return g.work(ctx, finishedMark, (*ebbstore.Worker).Run)
}

// Drain is a bounded Run that then moves each store's watermark to the present, so that pending events fire. Earlier
// records are late from then on, so drain only topics that are finished.
func (g *Group) Drain(ctx context.Context) error {
	return g.work(ctx, drainedMark, (*ebbstore.Worker).Drain)
}

// DrainTo is a Drain to the given time.
func (g *Group) DrainTo(ctx context.Context, to time.Time) error {
	return g.work(ctx, drainedMark, func(w *ebbstore.Worker, ctx context.Context) error { return w.DrainTo(ctx, to) })
}

// DrainAll is a Drain past all pending events, also those that are dated after the present.
func (g *Group) DrainAll(ctx context.Context) error {
	return g.work(ctx, drainedMark, (*ebbstore.Worker).DrainAll)
}

// Stop ends the run in good order, and gives what Run gives. If ctx ends first, the partitions are rolled back. It
// waits for handlers, sinks and hooks, so those must call it on another goroutine.
func (g *Group) Stop(ctx context.Context) error {
	if g.stop(); !g.hasBegun.Load() {
		return nil
	}
	defer context.AfterFunc(ctx, g.abandon)()
	<-g.done
	return g.result()
}

func (g *Group) work(ctx context.Context, mark string, runWorker func(*ebbstore.Worker, context.Context) error) (err error) {
	if g.hasBegun.Swap(true) {
		return failure(ebbstore.ErrInvalidOperation, "a group runs once; make another with NewGroup")
	}
	defer close(g.done)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(g.abandoned, cancel)()
	defer context.AfterFunc(ctx, g.stop)()
	g.ctx, g.mark, g.runWorker, g.isBounded = ctx, mark, runWorker, g.isBounded || mark == drainedMark

	if g.member, err = g.connectMember(); err != nil {
		g.fail(err)
		return err
	}
	g.offsets = &offsets{member: g.member, topics: g.topics, turn: newTurn(), unsent: map[topicPartition]groupOffset{}}
	if err := g.takePart(g.stopping); g.stopping.Err() == nil {
		g.fail(err)
	}
	g.leave()
	g.fail(ctx.Err())
	return g.result()
}

// fail stops the member, with err as its result unless it has one.
func (g *Group) fail(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.stop(); g.err == nil {
		g.err = err
	}
}

func (g *Group) result() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.err
}

func (g *Group) takePart(ctx context.Context) error {
	err := g.topics.survey(ctx, g.member)
	if err == nil && g.isBounded {
		err = g.warn.patiently(ctx, func() error { return g.topics.findEnds(ctx, g.member) })
	}
	if err != nil {
		return err
	}
	g.join()
	for ticks := 1; pause(ctx, tick); ticks++ {
		isComplete, err := g.report(ctx, ticks%ticksPerReport == 0)
		if isComplete || ctx.Err() != nil || err != nil && !isPassing(err) {
			return err
		}
		if err != nil {
			g.warn(err)
		}
	}
	return nil
}

// report sends offsets and checks the topics if that is due, and says whether a bounded run is complete.
func (g *Group) report(ctx context.Context, isDue bool) (isComplete bool, err error) {
	isDone := g.isDone()
	if isDone || isDue {
		g.sendOffsets(ctx)
	}
	if isDue {
		err = g.topics.check(ctx, g.member)
	}
	// Leaving once its own partitions are done would strand those of a member that fails.
	if isDone && err == nil {
		isComplete, err = g.offsets.areAllMarked(ctx, g.mark)
	}
	return isComplete && g.isDone(), err
}

// isDone says that this member has read its share of a bounded run.
func (g *Group) isDone() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, a := range g.assignments {
		if !a.hasFinished() {
			return false
		}
	}
	return g.isBounded && g.hasJoined
}
