package ebbstore

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

const (
	// After this many setbacks in a row, outages aside, claiming again is taken to be of no use.
	maxSetbacks   = 8
	maxClaimPause = time.Second
	// How long a run that is over waits for its sources, sinks and hooks to return.
	gracePeriod = time.Second

	errReplay Reason = "REPLAY"
)

var (
	setbackReasons = []Reason{ErrInternal, "DEADLINE_EXCEEDED", ErrTransactionTimeout, ErrLimitReached, ErrDiskFull}
	errAbandoned   = closed("the worker has abandoned the store")
)

// WorkerOptions say where and how a job runs. A zero field stands for its default.
type WorkerOptions[O any] struct {
	Store string
	// Sources has one [Input.From] for each of the job's inputs.
	Sources []Feed
	// Sink is required if the job emits. SideSinks has one [SideOutput.To] for each side output.
	Sink      Sink[O]
	SideSinks []SideSink
	// TransactionalSink takes the place of Sink, for exactly-once output.
	TransactionalSink TransactionalSink[O]
	// Partitions, if set, has a claim fail with [ErrPartitionsChanged] if the job's stores were made for another count.
	Partitions Partitions

	// Concurrency is how many records and events may be in hand at once. Default: 1,024.
	Concurrency uint32
	// CommitEvery is the time between commits. Default: 100 ms.
	CommitEvery time.Duration
	// CommitRecords commits sooner, after this many calls or outputs. Default: 50,000.
	CommitRecords uint32
	// MaxAhead is how far ahead of the clock a record may be dated. Default: 10 minutes.
	MaxAhead time.Duration
	// HandlerTimeout fails the run once one call has been the oldest under way for this long. Default: 1 minute.
	HandlerTimeout time.Duration

	// Update applies changed declarations, such as a new TTL or input.
	Update bool
	// Renamed maps the old name of a state or an input to its new one.
	Renamed map[string]string
	// Retired names the states and inputs that the job has dropped on purpose.
	Retired []string

	// OnClaim is called after each claim, before the sources are read. Its error ends the run.
	OnClaim func(context.Context, Claim) error
	// OnCommit gets all positions, once a commit is on disk. Its error ends the run.
	OnCommit func(context.Context, Positions) error
	// OnRetry is called before claiming again. Log the error, since an outage is otherwise silent.
	OnRetry func(error)
}

// Partitions describes a job with the stores Name-0, Name-1 and so on, one for each partition of its source.
type Partitions struct {
	Name  string
	Count uint32
}

// A Worker runs a job on one store, so that state, timers and positions change exactly once per record. It runs once.
type Worker struct {
	conn    *connection
	request *pb.RunRequest
	// states has the names of the claim's states, and claimed their addresses.
	states  []string
	claimed map[*stateAddress]bool
	// feeds and readers are in the order of the job's inputs.
	feeds   []Feed
	readers []serial
	hooks   serial
	// publishers keeps a claim from opening the transactional sink until the last publisher is closed.
	publishers serial

	handle   func(*invocation, *task) error
	hasSink  func(output any) bool
	deliver  func(r *run, outputs map[string][]Output[any]) error
	onClaim  func(context.Context, Claim) error
	onCommit func(context.Context, Positions) error
	onRetry  func(error)
	// openPublisher is nil without a transactional sink.
	openPublisher func(ctx context.Context, store string) (Publisher, string, error)

	// ctx lasts as long as the work does.
	ctx                 context.Context
	cancel              context.CancelCauseFunc
	stopping, abandoned context.Context
	stop, abandon       context.CancelFunc
	hasBegun            atomic.Bool
	// err is final once done is closed.
	done chan struct{}
	err  error
}

// NewWorker checks a job and its options. It does not call the server.
func NewWorker[O any](client *Client, job Job[O], options WorkerOptions[O]) (*Worker, error) {
	w, err := newWorker(client, job, options)
	if err != nil {
		return nil, err
	}
	for at, input := range job.Inputs {
		found := slices.IndexFunc(options.Sources, func(feed Feed) bool { return feed.input == input })
		if found < 0 {
			return nil, invalid(ErrInvalidOperation, "input %q has no source", w.request.Job.Inputs[at].Name)
		}
		w.feeds, w.readers = append(w.feeds, options.Sources[found]), append(w.readers, serial{})
	}
	if len(options.Sources) > len(job.Inputs) {
		return nil, invalid(ErrInvalidOperation, "there are %d sources for %d inputs", len(options.Sources), len(job.Inputs))
	}
	sinks := slices.Clone(options.SideSinks)
	for at, sink := range sinks {
		if sink.name == "" || slices.ContainsFunc(sinks[:at], func(other SideSink) bool { return other.name == sink.name }) {
			return nil, invalid(ErrInvalidOperation, "each side sink needs a name of its own, and %q is none", sink.name)
		}
	}
	switch main := SideOutput[O](""); {
	case options.Sink != nil && options.TransactionalSink != nil:
		return nil, invalid(ErrInvalidOperation, "a worker takes either Sink or TransactionalSink")
	case options.Sink != nil:
		sinks = slices.Insert(sinks, 0, main.To(options.Sink))
	case options.TransactionalSink != nil:
		sinks = slices.Insert(sinks, 0, SideSink{main, "", intoOutbox(options.TransactionalSink)})
		w.openPublisher = options.TransactionalSink.Open
	}
	w.hasSink = func(output any) bool {
		return slices.ContainsFunc(sinks, func(sink SideSink) bool { return sink.output == output })
	}
	w.deliver = func(r *run, outputs map[string][]Output[any]) (err error) {
		for _, sink := range sinks {
			if err == nil && len(outputs[sink.name]) > 0 {
				err = sink.write(r, outputs[sink.name])
			}
		}
		return err
	}
	return w, nil
}

// newWorker gives a worker without sources and sinks.
func newWorker[O any](client *Client, job Job[O], options WorkerOptions[O]) (*Worker, error) {
	described, failure := job.describe(options)
	if failure != nil {
		return nil, failure
	}
	own, err := declare(options.Store, job.States)
	if err != nil {
		return nil, err
	}
	if err := job.checkWindowHandlers(own.Claim.States); err != nil {
		return nil, err
	}
	own.Claim.Update = own.Claim.Update || options.Update
	w := &Worker{
		conn:    client.conn,
		request: &pb.RunRequest{Claim: own.Claim, OwnerId: []byte(rand.Text()), Job: described},
		states:  convertAll(own.Claim.States, (*pb.StateDescriptor).GetName),
		claimed: encodingsOf(job.States),
		handle:  job.handle, onClaim: options.OnClaim, onCommit: options.OnCommit, onRetry: options.OnRetry,
		done: make(chan struct{}),
	}
	w.stopping, w.stop = context.WithCancel(context.Background())
	w.abandoned, w.abandon = context.WithCancel(context.Background())
	return w, nil
}

// Run claims the store, and works until the sources end or the worker is stopped. Timers and state stay. While the
// server is away it waits, then claims again and replays. It fails with [ErrFenced] if another worker has claimed the
// store. If ctx ends, it rolls back to the last commit.
func (w *Worker) Run(ctx context.Context) error { return w.work(ctx, nil) }

// Drain is a Run that moves the watermark to the present once the sources have ended, so that pending events fire.
// Earlier records are late from then on.
func (w *Worker) Drain(ctx context.Context) error { return w.work(ctx, &pb.Drain{}) }

// DrainTo is a Drain to the given time.
func (w *Worker) DrainTo(ctx context.Context, to time.Time) error {
	ms, err := timeMs(to)
	if err != nil {
		return err
	}
	return w.work(ctx, &pb.Drain{Target: &pb.Drain_ToMs{ToMs: ms}})
}

// DrainAll is a Drain past all pending events, also those that are dated after the present.
func (w *Worker) DrainAll(ctx context.Context) error {
	return w.work(ctx, &pb.Drain{Target: &pb.Drain_All{All: true}})
}

// Stop commits, lets go of the store, and gives what Run gives. If ctx ends first, it abandons the store. It waits
// for handlers, sinks and hooks, so those must call it on another goroutine.
func (w *Worker) Stop(ctx context.Context) error {
	if w.stop(); !w.hasBegun.Load() {
		return nil
	}
	if err := await(ctx, w.done); err != nil {
		w.Abandon()
		return err
	}
	return w.err
}

// Abandon rolls back to the last commit and lets go at once. Run then gives nil.
func (w *Worker) Abandon() {
	if w.abandon(); w.hasBegun.Load() {
		<-w.done
	}
}

func (w *Worker) work(ctx context.Context, drain *pb.Drain) error {
	if w.hasBegun.Swap(true) {
		return invalid(ErrInvalidOperation, "a worker runs once; make another with NewWorker")
	}
	if drain != nil {
		w.request.Job.Mode = &pb.Job_Drain{Drain: drain}
	}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	defer close(w.done)
	defer w.cancel(nil)
	defer context.AfterFunc(w.abandoned, func() { w.fail(errAbandoned) })()
	defer context.AfterFunc(w.conn.lifetime, func() { w.fail(errClientClosed) })()

	if w.err = w.keepClaiming(); w.err == nil {
		w.hooks.wait(w.ctx)
	}
	if w.ctx.Err() != nil {
		w.err = context.Cause(w.ctx)
		if _, ok := w.err.(fatal); !ok {
			w.err = contextError(w.ctx)
		}
	}
	if w.err = userError(w.err); w.err == errAbandoned {
		w.err = nil
	}
	grace, cancel := context.WithTimeout(w.abandoned, gracePeriod)
	defer cancel()
	for _, tasks := range append(w.readers, w.hooks, w.publishers) {
		tasks.wait(grace)
	}
	return w.err
}

// fail ends the work, with err as its result.
func (w *Worker) fail(err error) { w.cancel(fatal{err}) }

func (w *Worker) keepClaiming() error {
	for setbacks, pause := 0, reconnectPause; cmp.Or(w.stopping.Err(), w.abandoned.Err(), w.ctx.Err()) == nil; {
		r := newRun(w)
		err := w.attempt(r)
		if r.hasAdvanced {
			setbacks, pause = 0, reconnectPause
		}
		failure, ok := err.(*Error)
		outage, isOutage := err.(sinkOutage)
		switch {
		case isOutage:
			err = outage.error
		case !ok || w.ctx.Err() != nil:
			return err
		case failure.Reason == errReplay:
			continue
		case failure.Code == codes.Unavailable || failure.Code == codes.Canceled:
		case !slices.Contains(setbackReasons, failure.Reason) || setbacks == maxSetbacks:
			return err
		default:
			setbacks++
		}
		if w.stopping.Err() != nil {
			if r.isStarted.Load() {
				return err // Whoever stops a worker must hear that its last commit is in doubt.
			}
			break
		}
		if w.onRetry != nil {
			w.hooks.do(w.ctx, w.fail, func() error { w.onRetry(err); return nil })
		}
		select {
		case <-time.After(pause):
		case <-w.stopping.Done():
		case <-w.ctx.Done():
		}
		pause = min(2*pause, maxClaimPause)
	}
	return nil
}

// attempt claims the store, and serves the run to its end.
func (w *Worker) attempt(r *run) error {
	// Until the run has started there is nothing to commit, so a stop only cancels it.
	isUnstopped := context.AfterFunc(w.stopping, func() { r.cancel(nil) })
	defer isUnstopped()
	if err := r.connect(); err != nil {
		return err
	}
	accepted, started := make(chan struct{}), make(chan struct{})
	start := func(marker string) {
		if !isUnstopped() {
			return
		}
		r.isStarted.Store(true)
		r.outbox.send(&pb.RunRequest{Start: true, Marker: marker})
		close(started)
		go func() {
			if await(r.ctx, w.stopping.Done()) == nil {
				r.outbox.send(&pb.RunRequest{Stop: true})
			}
		}()
	}
	w.hooks.do(r.ctx, r.fail, func() (err error) {
		if claim := r.claim; w.onClaim != nil {
			claim.Positions = maps.Clone(claim.Positions)
			err = w.onClaim(r.ctx, claim)
		}
		if err == nil {
			close(accepted)
		}
		return err
	})
	w.publishers.do(r.ctx, r.failPublishing, func() error {
		switch {
		case await(r.ctx, accepted) != nil:
		case w.openPublisher == nil:
			start("")
		default:
			return r.publishAll(start)
		}
		return nil
	})
	for at, feed := range w.feeds {
		w.readers[at].do(r.ctx, r.fail, func() error {
			if await(r.ctx, started) != nil {
				return nil
			}
			return feed.read(r, uint32(at), r.starts[w.request.Job.Inputs[at].Name])
		})
	}
	return r.serve()
}

// committed queues the hooks of a commit. They outlast its run, since the commit does.
func (w *Worker) committed(moved, all Positions) {
	w.hooks.do(w.ctx, w.fail, func() (err error) {
		for at, feed := range w.feeds {
			if position, ok := moved[w.request.Job.Inputs[at].Name]; ok && err == nil && feed.committed != nil {
				err = feed.committed(w.ctx, position)
			}
		}
		if err == nil && w.onCommit != nil {
			err = w.onCommit(w.ctx, all)
		}
		return err
	})
}
