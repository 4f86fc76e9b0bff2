package ebbstore

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// A Job says what a [Worker] does, apart from where it runs. Its handlers emit outputs of type O.
//
// A handler may block. Different keys' handlers run concurrently, and each key's one after another. If one returns
// an error or panics, nothing since the last commit is kept, and the run ends with a [*HandlerError].
type Job[O any] struct {
	States []Declaration
	// Inputs holds a pointer to each [Input].
	Inputs []JobInput[O]
	// OnTimer is required if the job sets timers.
	OnTimer func(Context[O], Timer) error
	// OnExpiry is required if a state has NotifyOnExpiry. That state's Expired method decodes the event.
	OnExpiry func(Context[O], Event) error
	// OnWindow has one [HandleWindows] for each state whose windows close.
	OnWindow []WindowHandler[O]
	// OnRejected is required, and gets each record that no handler or no window takes. It has no key and no state.
	OnRejected func(Context[O], Rejection) error
	// WatermarkStep is how much event time a watermark moves at once. Default: 1 s.
	WatermarkStep time.Duration
}

// A JobInput is a pointer to an [Input] of a job with outputs of type O.
type JobInput[O any] interface {
	describe(*Job[O]) (*pb.JobInput, *Error)
	handleWaited(*Job[O], Context[O], *task) error
}

// An Input turns a source's values of type Raw into records of type T, and handles those.
type Input[Raw, T, O any] struct {
	// Name is also that of the input's position and watermark in the store.
	Name string
	// Decode returns [ErrSkip] to pass over a record. Any other error, or a panic in Decode, Key or Time, rejects the
	// record as unreadable.
	Decode func(Record[Raw]) (T, error)
	// Key may give any bytes. See [IntKey] for integers.
	Key func(T) string
	// Broadcast takes the place of Key, for an input that every store reads in full. Its handler runs alone, and is
	// the only one that can write to state that is not keyed.
	Broadcast bool
	// Time gives the event time. It is nil if the input has none.
	Time func(T) time.Time
	// Disorder is how far a record may be behind the input's highest time without being late.
	Disorder time.Duration
	// IdleAfter is the silence after which the input holds back neither the watermark nor other inputs. 0: never.
	IdleAfter time.Duration
	// Ordered, if set, has the records handled in time order. They wait in the store, in this codec, for the watermark.
	Ordered  Codec[T]
	OnRecord func(Context[O], T) error
	// OnLate, if set, gets the late records that would go to OnRejected, with their key and state.
	OnLate func(Context[O], T) error
}

func (in *Input[Raw, T, O]) handle(c Context[O], t *task, value T) error {
	if t.isLate {
		return in.OnLate(c, value)
	}
	return in.OnRecord(c, value)
}

// ErrSkip is what an input's Decode returns to pass over a record on purpose. A [TransactionalSink] does the same
// for an output.
var ErrSkip = errors.New("ebbstore: skip this record")

// IntKey gives an integer's key, which is its decimal text in every client.
func IntKey[N ~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64](number N) string {
	return fmt.Sprintf("%d", number)
}

// A Rejection is a record that its input's handler does not get.
type Rejection struct {
	// Reason is "late", "unreadable", "future", "oversized" or "unstorable".
	Reason, Message string
	Input           string
	Record          Record[any]
}

func (in *Input[Raw, T, O]) describe(*Job[O]) (*pb.JobInput, *Error) {
	if in.Decode == nil || in.OnRecord == nil || (in.Key == nil) != in.Broadcast {
		return nil, invalid(ErrInvalidOperation, "input %q needs Decode, OnRecord, and either Key or Broadcast", in.Name)
	}
	if in.isOrdered() && (in.Ordered.Encode == nil || in.Ordered.Decode == nil) {
		return nil, invalid(ErrInvalidOperation, "the Ordered codec of input %q needs both Encode and Decode", in.Name)
	}
	var set settings
	return &pb.JobInput{
		Name: in.Name, Broadcast: in.Broadcast, Timed: in.Time != nil, Ordered: in.isOrdered(), HandlesLate: in.OnLate != nil,
		DisorderMs: set.optionalMs("Disorder", in.Disorder), IdleAfterMs: set.optionalMs("IdleAfter", in.IdleAfter),
	}, set.err
}

// optionalMs keeps 0, which stands for a default, and notes what is wrong with any other duration.
func (s *settings) optionalMs(what string, d time.Duration) int64 {
	if d == 0 {
		return 0
	}
	ms, err := durationMs(what, d, ErrInvalidOperation)
	s.fail(err)
	return ms
}

// describe gives the job as the server sees it. The server judges the rest.
func (j *Job[O]) describe(o WorkerOptions[O]) (*pb.Job, *Error) {
	var set settings
	if j.OnRejected == nil {
		set.fail(invalid(ErrInvalidOperation, "the job needs OnRejected, so that no late or unreadable record goes unseen"))
	}
	job := &pb.Job{
		HandlesTimers: j.OnTimer != nil, HandlesExpiries: j.OnExpiry != nil, HandlesWindows: len(j.OnWindow) > 0,
		WatermarkStepMs:  set.optionalMs("WatermarkStep", j.WatermarkStep),
		CommitEveryMs:    set.optionalMs("CommitEvery", o.CommitEvery),
		HandlerTimeoutMs: set.optionalMs("HandlerTimeout", o.HandlerTimeout),
		Concurrency:      o.Concurrency, CommitRecords: o.CommitRecords, Renamed: o.Renamed, Retired: o.Retired,
	}
	job.Outbox = o.TransactionalSink != nil
	if o.Partitions != (Partitions{}) {
		job.Partitions = &pb.Partitions{Name: o.Partitions.Name, Count: o.Partitions.Count}
	}
	if o.MaxAhead != 0 {
		job.MaxAheadMs = new(set.optionalMs("MaxAhead", o.MaxAhead))
	}
	for _, input := range j.Inputs {
		described, err := input.describe(j)
		job.Inputs, set.err = append(job.Inputs, described), cmp.Or(set.err, err)
	}
	return job, set.err
}

// handle calls the handler that the server asks for.
func (j *Job[O]) handle(c *invocation, t *task) error {
	switch {
	case t.window != nil:
		return j.handleWindow(c, t)
	case t.waited != nil:
		return j.Inputs[t.waited.Input].handleWaited(j, Context[O]{c}, t)
	case t.rejection != nil:
		return j.OnRejected(Context[O]{c}, t.batch.reject(t.index, t.rejection))
	case t.event == nil:
		return t.batch.handle(c, t)
	case t.event.Timer != nil:
		return j.OnTimer(Context[O]{c}, *t.event.Timer)
	}
	return j.OnExpiry(Context[O]{c}, *t.event)
}
