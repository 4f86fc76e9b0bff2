package ebbstore

import (
	"context"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// A bareRun is a run without a stream, whose responses a test writes.
type bareRun struct {
	*run
	t      testing.TB
	input  *Input[int, int, int]
	runner *runner
}

var perSecond = NewWindowedReducingState[int64]("perSecond", Sum, Tumbling{Size: time.Second})

// newBareRun gives a job that adds to a window, with an event time of its own for a record that is not 0.
func newBareRun(t testing.TB) bareRun {
	input := &Input[int, int, int]{
		Decode: func(record Record[int]) (int, error) { return record.Value, nil },
		Key:    func(int) string { return "k" },
		OnRecord: func(c Context[int], ms int) error {
			if ms != 0 {
				return perSecond.In(c).Add(1, At(time.UnixMilli(int64(ms))))
			}
			return perSecond.In(c).Add(1)
		},
	}
	job := Job[int]{
		States: []Declaration{perSecond}, Inputs: []JobInput[int]{input},
		OnWindow:   []WindowHandler[int]{HandleWindows(perSecond, func(Context[int], Window[int64]) error { return nil })},
		OnRejected: func(Context[int], Rejection) error { return nil },
	}
	w, err := newWorker(&Client{}, job, WorkerOptions[int]{})
	if err != nil {
		t.Fatal(err)
	}
	w.ctx, w.cancel = context.WithCancelCause(t.Context())
	r := newRun(w)
	return bareRun{r, t, input, &runner{Context: r.ctx, run: r}}
}

func (r bareRun) list(response *pb.RunResponse) *callList {
	encoded, _ := proto.Marshal(response)
	list, _, err := r.split(encoded)
	if err != nil {
		r.t.Fatal(err)
	}
	return list
}

func (r bareRun) runAll(list *callList) {
	for list.hasNext {
		if err := list.takeChain(r.runner); err != nil {
			r.t.Fatal(err)
		}
		r.runner.runChain()
	}
}

func (r bareRun) holds(want int32) {
	r.t.Helper()
	if got := r.records.batches[0].pending.Load(); got != want {
		r.t.Fatalf("%d records are held, want %d", got, want)
	}
}

func callFor(record uint64) *pb.Call { return &pb.Call{Subject: &pb.Call_Record{Record: record}} }

func TestARecordIsHeldUntilItCanGetNoOtherCall(t *testing.T) {
	r, kept := newBareRun(t), callFor(1)
	kept.Keep = true
	r.input.send(r.run, 0, []Record[int]{{0, 0}, {1, 0}, {2, 5}}, Log{})
	r.runAll(r.list(&pb.RunResponse{Calls: []*pb.Call{callFor(0), kept, callFor(2)}}))
	r.holds(2)
	r.scheduler.add(r.list(&pb.RunResponse{Released: []uint64{0, 1, 1, 99}}))
	r.holds(1)
	r.scheduler.add(r.list(&pb.RunResponse{Released: []uint64{2}}))
	r.holds(0)
}

func TestAReleaseWaitsBehindTheCallsBeforeIt(t *testing.T) {
	r := newBareRun(t)
	r.input.send(r.run, 0, []Record[int]{{0, 0}, {1, 0}}, Log{})
	// This keeps the scheduler from starting a goroutine, so the calls stay queued.
	r.scheduler.isWaking = true
	r.scheduler.add(r.list(&pb.RunResponse{Calls: []*pb.Call{callFor(0)}, Released: []uint64{0}}))
	r.scheduler.add(r.list(&pb.RunResponse{Released: []uint64{1}}))
	r.holds(2)

	r.worker.handle = func(*invocation, *task) error { r.cancel(nil); return nil }
	r.scheduler.work()
	r.holds(0)
}

// benchmarkCalls measures all that the client does for one call, from its response to its report.
func benchmarkCalls(b *testing.B, call *pb.Call) {
	r := newBareRun(b)
	r.input.send(r.run, 0, []Record[int]{{0, 0}}, Log{})
	const calls = 256
	response, _ := proto.Marshal(&pb.RunResponse{Calls: slices.Repeat([]*pb.Call{call}, calls)})
	b.ReportAllocs()
	for range b.N / calls {
		list, _, _ := r.split(response)
		r.runAll(list)
		r.outbox.filling.encoded = r.outbox.filling.encoded[:0]
	}
}

func BenchmarkAWindowedAdd(b *testing.B) { benchmarkCalls(b, callFor(0)) }

func BenchmarkAClosedWindow(b *testing.B) {
	sum := &pb.Entry{Content: &pb.Entry_Int64Value{Int64Value: 10}}
	window := &pb.ClosedWindow{State: perSecond.Name(), Bounds: &pb.Bounds{EndMs: 1000}, Entries: []*pb.Entry{sum}}
	event := &pb.Event{Key: []byte("key-1"), Cause: &pb.Event_Window{Window: window}}
	benchmarkCalls(b, &pb.Call{Subject: &pb.Call_Event{Event: event}})
}
