package ebbstore

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// TestOptions are the settings of [TestJob].
type TestOptions struct {
	// HoldWatermark keeps records from moving the watermark, so that only AdvanceWatermark does.
	HoldWatermark bool
}

// A JobTest runs a job by hand. Each step commits, and gives what it emitted. A step whose handler fails is rolled
// back, and the test can go on. It is for one goroutine at a time.
type JobTest[O any] struct {
	// Store is for reading the committed state.
	Store *Store

	worker *Worker
	inputs []JobInput[O]
	// run is nil between claims. ended gets the result of its serve.
	run   *run
	ended chan error
	// offsets holds, by input, that of the next record.
	offsets map[string]int64
	nowMs   int64
	// outputs holds, by sink, what the last step emitted.
	outputs map[string][]Output[any]
}

// TestJob runs a job on a new store, whose processing time starts at the Unix epoch and moves only by AdvanceClock.
// [Input.Send] gives it records. ctx covers the start alone.
func TestJob[O any](ctx context.Context, client *Client, job Job[O], options TestOptions) (*JobTest[O], error) {
	name := "test-" + rand.Text()
	w, err := newWorker(client, job, WorkerOptions[O]{Store: name})
	if err != nil {
		return nil, err
	}
	t := &JobTest[O]{worker: w, inputs: job.Inputs, ended: make(chan error, 1), offsets: map[string]int64{}}
	w.request.Job.Mode = &pb.Job_Manual{Manual: &pb.Manual{HoldWatermark: options.HoldWatermark}}
	w.ctx, w.cancel = context.WithCancelCause(client.conn.lifetime)
	w.hasSink = func(any) bool { return true }
	w.deliver = func(_ *run, outputs map[string][]Output[any]) error {
		for sink, more := range outputs {
			t.outputs[sink] = append(t.outputs[sink], more...)
		}
		return nil
	}
	if _, err = t.step(ctx, &pb.Step{}, nil); err == nil {
		t.Store, err = client.Open(ctx, name, job.States...)
	}
	if err != nil {
		w.cancel(nil)
		return nil, err
	}
	return t, nil
}

// Send gives a test one record of this input. Offsets count from 0.
func (in *Input[Raw, T, O]) Send(ctx context.Context, t *JobTest[O], value Raw) ([]O, error) {
	at := slices.Index(t.inputs, JobInput[O](in))
	if at < 0 {
		return nil, invalid(ErrInvalidOperation, "the job does not have this input %q", in.Name)
	}
	offset := t.offsets[in.Name]
	t.offsets[in.Name]++
	return t.step(ctx, &pb.Step{}, func(r *run) {
		if r.claim.Positions[in.Name] <= offset {
			in.send(r, uint32(at), []Record[Raw]{{offset, value}}, Log{})
		}
	})
}

// AdvanceWatermark moves every input's watermark to that time.
func (t *JobTest[O]) AdvanceWatermark(ctx context.Context, to time.Time) ([]O, error) {
	ms, err := timeMs(to)
	if err != nil {
		return nil, err
	}
	return t.step(ctx, &pb.Step{WatermarkMs: &ms}, nil)
}

// AdvanceClock moves processing time on.
func (t *JobTest[O]) AdvanceClock(ctx context.Context, by time.Duration) ([]O, error) {
	var set settings
	if t.nowMs += set.optionalMs("the duration", by); set.err != nil {
		return nil, set.err
	}
	return t.step(ctx, &pb.Step{ClockMs: new(t.nowMs)}, nil)
}

// Now is the processing time.
func (t *JobTest[O]) Now() time.Time { return time.UnixMilli(t.nowMs) }

// Emitted gives what the last step of a test emitted to this side output.
func (s SideOutput[T]) Emitted(t interface{ emittedTo(string) []Output[any] }) []T {
	return convertAll(t.emittedTo(string(s)), valueOf[T])
}

func (t *JobTest[O]) emittedTo(sink string) []Output[any] { return t.outputs[sink] }

// Close drops the store.
func (t *JobTest[O]) Close(ctx context.Context) error {
	defer t.worker.cancel(nil)
	// Only a run that ends in good order shows that the server has let go of the store.
	if err := t.ask(ctx, &pb.RunRequest{Stop: true}, nil); err != nil {
		return userError(err)
	}
	return Admin{t.worker.conn}.DropStore(ctx, t.Store.Name())
}

func (t *JobTest[O]) step(ctx context.Context, step *pb.Step, sendRecord func(*run)) ([]O, error) {
	t.outputs = map[string][]Output[any]{}
	err := error(errReplay)
	for errors.Is(err, errReplay) {
		err = t.ask(ctx, &pb.RunRequest{Step: step}, sendRecord)
	}
	if err != nil {
		return nil, userError(err)
	}
	return SideOutput[O]("").Emitted(t), nil
}

// ask claims the store if no run is under way, sends the request, and waits for the end of the step or of the run.
func (t *JobTest[O]) ask(ctx context.Context, request *pb.RunRequest, sendRecord func(*run)) error {
	r := t.run
	if r == nil {
		r = newRun(t.worker)
	}
	defer context.AfterFunc(ctx, func() { r.cancel(interruption{contextError(ctx)}) })()
	if t.run == nil {
		if err := r.connect(); err != nil {
			return err
		}
		t.run = r
		r.outbox.send(&pb.RunRequest{Start: true})
		go func() { t.ended <- r.serve() }()
	}
	if sendRecord != nil {
		sendRecord(r)
	}
	r.outbox.send(request)
	select {
	case <-r.stepped:
		return nil
	case err := <-t.ended:
		t.run = nil
		t.worker.hooks.wait(ctx)
		return err
	}
}
