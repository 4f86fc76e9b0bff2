package tests

import (
	"context"
	"errors"
	"iter"
	"sync"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	ebbstore "ebbstore.example/client"
)

type (
	workerOptions = ebbstore.WorkerOptions[string]
	actBatches    = iter.Seq2[ebbstore.SourceBatch[act], error]
)

// live gives the records, and then says for ever that it has no more below position.
func live(position int64, records ...act) ebbstore.Source[act] {
	return ebbstore.Source[act]{Read: func(ctx context.Context, start int64) actBatches {
		return func(yield func(ebbstore.SourceBatch[act], error) bool) {
			for batch, err := range ebbstore.SliceSource(records).Read(ctx, start) {
				if !yield(batch, err) {
					return
				}
			}
			for yield(ebbstore.SourceBatch[act]{Position: position}, nil) {
			}
		}
	}}
}

func only(do func(handlerContext) error) ebbstore.Source[act] {
	return ebbstore.SliceSource([]act{{"k", 0, do}})
}

func newWorker(t *testing.T, client *ebbstore.Client, source ebbstore.Source[act], options workerOptions) *ebbstore.Worker {
	options.Store, options.Sources = storeName(t), []ebbstore.Feed{acts.From(source)}
	worker := must(ebbstore.NewWorker(client, actJob(), options)).in(t)
	t.Cleanup(worker.Abandon)
	return worker
}

func inBackground(ctx context.Context, worker *ebbstore.Worker) <-chan error {
	ended := make(chan error, 1)
	go func() { ended <- worker.Run(ctx) }()
	return ended
}

// A trap holds whatever enters it until the test ends, whatever becomes of its context.
type trap struct {
	t       *testing.T
	entered chan struct{}
}

func newTrap(t *testing.T) trap { return trap{t, make(chan struct{}, 100)} }

func (p trap) enter() error {
	p.entered <- struct{}{}
	<-p.t.Context().Done()
	return nil
}

// reaching gives a commit hook that closes reached once the input is at that position.
func reaching(position int64) (hook func(context.Context, ebbstore.Positions) error, reached <-chan struct{}) {
	done := make(chan struct{})
	finish := sync.OnceFunc(func() { close(done) })
	return func(_ context.Context, positions ebbstore.Positions) error {
		if positions["acts"] == position {
			finish()
		}
		return nil
	}, done
}

func committedTotal(t *testing.T, client *ebbstore.Client) result[int64] {
	return found(totals.Key("k").Get(t.Context(), open(t, client)))
}

func TestHooksComeInOrder(t *testing.T) {
	var calls []any
	note := func(what ...any) error { calls = append(calls, what...); return nil }
	const sizes = ebbstore.SideOutput[int]("sizes")
	source := only(func(c handlerContext) error { sizes.Emit(c, 5); return c.Emit("hello") })
	source.Committed = func(_ context.Context, position int64) error { return note("committed", position) }
	succeeds(t, newWorker(t, sharedClient(t), source, workerOptions{
		CommitEvery: time.Hour,
		OnClaim:     func(_ context.Context, claim ebbstore.Claim) error { return note("claim", claim.Positions) },
		Sink: func(_ context.Context, outputs []ebbstore.Output[string]) error {
			return note(outputs[0].Key, outputs[0].Value)
		},
		SideSinks: []ebbstore.SideSink{
			sizes.To(func(_ context.Context, outputs []ebbstore.Output[int]) error { return note(outputs[0].Value) }),
		},
		OnCommit: func(_ context.Context, positions ebbstore.Positions) error {
			if calls[len(calls)-1] == int64(1) {
				note(positions)
			}
			return nil
		},
	}).Run(t.Context()))
	equal(t, calls, []any{"claim", ebbstore.Positions{}, "k", "hello", 5, "committed", int64(1), ebbstore.Positions{"acts": 1}})
}

func TestAnOutputNeedsASink(t *testing.T) {
	source := only(func(c handlerContext) error { ebbstore.SideOutput[int]("nowhere").Emit(c, 1); return nil })
	says(t, newWorker(t, sharedClient(t), source, workerOptions{}).Run(t.Context()), `no sink for the output "nowhere"`)
}

func TestAJobIsCheckedBeforeItRuns(t *testing.T) {
	client, feed := sharedClient(t), acts.From(live(0))
	refuses := func(job ebbstore.Job[string], options workerOptions, text string) {
		t.Helper()
		says(t, must(ebbstore.NewWorker(client, job, options)).err, text)
	}
	refuses(actJob(), workerOptions{}, `"acts" has no source`)
	refuses(actJob(), workerOptions{Sources: []ebbstore.Feed{feed, feed}}, "2 sources for 1")
	refuses(actJob(), workerOptions{CommitEvery: 100}, "give it a unit")
	refuses(ebbstore.Job[string]{}, workerOptions{}, "needs OnRejected")
	job := actJob()
	job.Inputs = append(job.Inputs, &actInput{Name: "bare"})
	refuses(job, workerOptions{}, `"bare" needs Decode`)
}

// callbacks gives, by name, ways to make a worker call a function in the place of one of the user's.
func callbacks(call func() error) map[string]func(*ebbstore.Source[act], *workerOptions) {
	return map[string]func(*ebbstore.Source[act], *workerOptions){
		"handler": func(s *ebbstore.Source[act], _ *workerOptions) {
			*s = only(func(handlerContext) error { return call() })
		},
		"source": func(s *ebbstore.Source[act], _ *workerOptions) {
			s.Read = func(context.Context, int64) actBatches {
				return func(yield func(ebbstore.SourceBatch[act], error) bool) { yield(ebbstore.SourceBatch[act]{}, call()) }
			}
		},
		"committed": func(s *ebbstore.Source[act], _ *workerOptions) {
			s.Committed = func(context.Context, int64) error { return call() }
		},
		"sink": func(_ *ebbstore.Source[act], o *workerOptions) {
			o.Sink = func(context.Context, []ebbstore.Output[string]) error { return call() }
		},
		"claim": func(_ *ebbstore.Source[act], o *workerOptions) {
			o.OnClaim = func(context.Context, ebbstore.Claim) error { return call() }
		},
		"commit": func(_ *ebbstore.Source[act], o *workerOptions) {
			o.OnCommit = func(context.Context, ebbstore.Positions) error { return call() }
		},
	}
}

// inEachCallback runs a test once for each kind of function that a worker calls.
func inEachCallback(t *testing.T, test func(t *testing.T, workerCalling func(func() error) *ebbstore.Worker)) {
	for name := range callbacks(nil) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, func(call func() error) *ebbstore.Worker {
				source := live(0, act{"k", 0, func(c handlerContext) error { return c.Emit("") }})
				options := workerOptions{Sink: func(context.Context, []ebbstore.Output[string]) error { return nil }}
				callbacks(call)[name](&source, &options)
				return newWorker(t, sharedClient(t), source, options)
			})
		})
	}
}

func TestAnErrorOfTheUserEndsTheRun(t *testing.T) {
	inEachCallback(t, func(t *testing.T, workerCalling func(func() error) *ebbstore.Worker) {
		// From the worker's own stream, this error would only make it claim again.
		away := &ebbstore.Error{Code: codes.Unavailable, Reason: ebbstore.ErrUnavailable}
		fails(t, workerCalling(func() error { return away }).Run(t.Context()), away)
	})
}

func TestNothingThatHangsKeepsAWorker(t *testing.T) {
	inEachCallback(t, func(t *testing.T, workerCalling func(func() error) *ebbstore.Worker) {
		// The end of a run that is stuck comes from outside, and gives the error that Run should.
		for _, end := range []func(*ebbstore.Worker, context.CancelFunc) error{
			func(worker *ebbstore.Worker, _ context.CancelFunc) error { worker.Abandon(); return nil },
			func(_ *ebbstore.Worker, cancel context.CancelFunc) error { cancel(); return context.Canceled },
			func(*ebbstore.Worker, context.CancelFunc) error {
				own(t, sharedClient(t)).Abandon()
				return ebbstore.ErrFenced
			},
		} {
			trap := newTrap(t)
			ctx, cancel := context.WithCancel(t.Context())
			worker := workerCalling(trap.enter)
			ended := inBackground(ctx, worker)
			<-trap.entered
			want := end(worker, cancel)
			if err := <-ended; !errors.Is(err, want) {
				t.Fatalf("got the error %v, want %v", err, want)
			}
			succeeds(t, sharedClient(t).Admin().DropStore(t.Context(), storeName(t)))
		}
	})
}

func TestStopCommitsAndAbandonDoesNot(t *testing.T) {
	client, handled := sharedClient(t), make(chan struct{}, 1)
	start := func() (*ebbstore.Worker, <-chan error) {
		source := live(0, act{"k", 0, func(c handlerContext) error { handled <- struct{}{}; return count(c) }})
		worker := newWorker(t, client, source, workerOptions{CommitEvery: time.Hour})
		ended := inBackground(t.Context(), worker)
		<-handled
		return worker, ended
	}
	worker, ended := start()
	worker.Abandon()
	succeeds(t, <-ended)
	committedTotal(t, client).fails(t, errAbsent)

	worker, _ = start()
	succeeds(t, worker.Stop(t.Context()))
	committedTotal(t, client).is(t, 1)
	says(t, worker.Run(t.Context()), "runs once")
}

func TestAStopBeforeTheRunHolds(t *testing.T) {
	worker := newWorker(t, sharedClient(t), live(0), workerOptions{})
	succeeds(t, worker.Stop(t.Context()))
	succeeds(t, worker.Run(t.Context()))
}

func TestStopReturnsThoughAHandlerHangs(t *testing.T) {
	entered, cancelled := make(chan struct{}), make(chan struct{})
	source := only(func(c handlerContext) error { close(entered); <-c.Done(); close(cancelled); return nil })
	worker := newWorker(t, sharedClient(t), source, workerOptions{HandlerTimeout: 300 * time.Millisecond})
	inBackground(t.Context(), worker)
	<-entered
	says(t, worker.Stop(t.Context()), `offset 0 of input "acts"`)
	<-cancelled
}

func TestHandlersThatBlockRunConcurrently(t *testing.T) {
	// No handler returns until all have begun. The server's first window has room for them.
	var begun sync.WaitGroup
	var records []act
	for key := range 50 {
		begun.Add(1)
		records = append(records, act{ebbstore.IntKey(key), 0, func(handlerContext) error { begun.Done(); begun.Wait(); return nil }})
	}
	succeeds(t, newWorker(t, sharedClient(t), ebbstore.SliceSource(records), workerOptions{CommitEvery: time.Hour}).Run(t.Context()))
}

func TestASlowRunOutlastsTheClientsTimeout(t *testing.T) {
	const timeout = 500 * time.Millisecond
	source := only(func(c handlerContext) error { time.Sleep(2 * timeout); return count(c) })
	succeeds(t, newWorker(t, connect(t, shared.Addresses[0], ebbstore.Config{Timeout: timeout}), source, workerOptions{}).Run(t.Context()))
	committedTotal(t, sharedClient(t)).is(t, 1)
}

func TestACaughtUpSourceMovesItsPosition(t *testing.T) {
	hook, reached := reaching(44)
	client := sharedClient(t)
	ended := inBackground(t.Context(), newWorker(t, client, live(44, act{"k", 0, count}), workerOptions{OnCommit: hook}))
	<-reached
	succeeds(t, client.Close())
	fails(t, <-ended, ebbstore.ErrClosed)
}

func TestAWorkerOutlastsARestart(t *testing.T) {
	server := ownServer(t)
	client := connect(t, server.Addresses[0], patient)
	// The handler of the first record waits for the kill. The server then has its write, but no commit.
	written, retried := make(chan struct{}), make(chan error, 100)
	isFirst := make(chan bool, 1)
	isFirst <- true
	close(isFirst)
	source := live(0, act{"k", 0, func(c handlerContext) error {
		_, _, err := totals.In(c).AddAndGet(1)
		if <-isFirst {
			close(written)
			<-c.Done()
		}
		return err
	}})
	hook, reached := reaching(1)
	ended := inBackground(t.Context(), newWorker(t, client, source, workerOptions{OnCommit: hook, OnRetry: func(err error) { retried <- err }}))
	<-written
	server.Stop(syscall.SIGKILL)
	fails(t, <-retried, ebbstore.ErrUnavailable)
	succeeds(t, server.Run())
	<-reached
	committedTotal(t, client).is(t, 1)

	own(t, client)
	fails(t, <-ended, ebbstore.ErrFenced)
}
