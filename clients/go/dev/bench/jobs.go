package main

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"iter"
	"log"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	ebbstore "ebbstore.example/client"
)

// A jobShape describes a stream. With windows its handler counts, with a gap it tracks sessions by hand, and with
// neither it gets and puts.
type jobShape struct {
	keys, warmUp int64
	gap          time.Duration
	windows      ebbstore.Windowing
	// timeMs gives a record's time since the start of the stream.
	timeMs func(index int64) int64
}

var jobShapes = map[string]jobShape{
	"get-put": {keys: 1_000_000, warmUp: 1_000_000},
	"dense":   {keys: 100_000, warmUp: 400_000, gap: 20 * time.Second, timeMs: tenPerMs},
	"sparse":  {keys: 1_000, warmUp: 400_000, gap: 2_000 * time.Second, timeMs: func(index int64) int64 { return index * 1000 }},

	"tumbling": {keys: 10_000, warmUp: 400_000, windows: ebbstore.Tumbling{Size: 10 * time.Second}, timeMs: tenPerMs},
	"hopping":  {keys: 10_000, warmUp: 800_000, windows: ebbstore.Hopping{Size: time.Minute, Every: 10 * time.Second}, timeMs: tenPerMs},
	"session":  {keys: 100_000, warmUp: 400_000, windows: ebbstore.Sessions{Gap: 20 * time.Second}, timeMs: tenPerMs},
}

func tenPerMs(index int64) int64 { return index / 10 }

const streamStartMs = 1_600_000_000_000

// A jobRecord's value is the index of its key.
type (
	jobRecord  = ebbstore.Record[uint32]
	jobContext = ebbstore.Context[int64]
)

var jobValue = ebbstore.NewValueState("value", ebbstore.Bytes(), ebbstore.StateOptions{})

func (s jobShape) source(isOver *atomic.Bool) ebbstore.Source[uint32] {
	return ebbstore.Source[uint32]{Read: func(context.Context, int64) iter.Seq2[ebbstore.SourceBatch[uint32], error] {
		return func(yield func(ebbstore.SourceBatch[uint32], error) bool) {
			batch := ebbstore.SourceBatch[uint32]{Records: make([]jobRecord, 1024)}
			for index, x := int64(0), uint32(1); !isOver.Load(); {
				for at := range batch.Records {
					x = x*1664525 + 1013904223
					key := int64(x) * s.keys >> 32
					if s.timeMs == nil && index < s.warmUp {
						key = index
					}
					batch.Records[at] = jobRecord{Offset: index, Value: uint32(key)}
					index++
				}
				if !yield(batch, nil) {
					return
				}
			}
		}
	}}
}

func (s jobShape) job() (ebbstore.Job[int64], *ebbstore.Input[uint32, jobRecord, int64]) {
	payload := make([]byte, 100)
	input := &ebbstore.Input[uint32, jobRecord, int64]{
		Name:   "records",
		Decode: func(record jobRecord) (jobRecord, error) { return record, nil },
		Key: func(record jobRecord) string {
			return string(strconv.AppendUint(append(make([]byte, 0, 16), "key-"...), uint64(record.Value), 10))
		},
		OnRecord: func(c jobContext, _ jobRecord) error {
			if _, _, err := jobValue.In(c).Get(); err != nil {
				return err
			}
			return jobValue.In(c).Put(payload)
		},
	}
	job := ebbstore.Job[int64]{
		States:     []ebbstore.Declaration{jobValue},
		Inputs:     []ebbstore.JobInput[int64]{input},
		OnRejected: func(_ jobContext, rejection ebbstore.Rejection) error { return fmt.Errorf("rejected: %v", rejection) },
	}
	if s.timeMs != nil {
		input.Time = func(record jobRecord) time.Time { return time.UnixMilli(streamStartMs + s.timeMs(record.Offset)) }
	}
	if s.gap > 0 {
		input.OnRecord, job.OnTimer = s.extendSession, closeSession
	}
	if s.windows != nil {
		count := ebbstore.NewWindowedReducingState[int64]("count", ebbstore.Sum, s.windows)
		input.OnRecord = func(c jobContext, _ jobRecord) error { return count.In(c).Add(1) }
		emit := func(c jobContext, window ebbstore.Window[int64]) error { return c.Emit(window.Value) }
		job.States, job.OnWindow = []ebbstore.Declaration{count}, []ebbstore.WindowHandler[int64]{ebbstore.HandleWindows(count, emit)}
	}
	return job, input
}

// extendSession keeps 16 bytes: the session's deadline and its count.
func (s jobShape) extendSession(c jobContext, _ jobRecord) error {
	session, found, err := jobValue.In(c).Get()
	if err != nil {
		return err
	}
	if found {
		c.DeleteTimer(time.UnixMilli(int64(binary.BigEndian.Uint64(session))))
	} else {
		session = make([]byte, 16)
	}
	deadline := c.Time().Add(s.gap)
	binary.BigEndian.PutUint64(session, uint64(deadline.UnixMilli()))
	binary.BigEndian.PutUint64(session[8:], binary.BigEndian.Uint64(session[8:])+1)
	jobValue.In(c).Put(session)
	return c.SetTimer(deadline)
}

func closeSession(c jobContext, _ ebbstore.Timer) error {
	session, _, err := jobValue.In(c).Get()
	if err != nil {
		return err
	}
	c.Emit(int64(binary.BigEndian.Uint64(session[8:])))
	return jobValue.In(c).Clear()
}

// A jobMark is the state of things at a commit.
type jobMark struct {
	position int64
	at       time.Time
	cpu      time.Duration
}

func runJob(socket, name, duration string) map[string]float64 {
	shape, known := jobShapes[name]
	seconds, _ := strconv.ParseFloat(duration, 64)
	if !known || seconds <= 0 {
		log.Fatal(usage)
	}
	client, err := ebbstore.Connect("unix:"+socket, ebbstore.Config{Timeout: timeout})
	check(err)
	defer client.Close()

	var isOver atomic.Bool
	var first, last jobMark
	outputs, store := 0, "job-"+rand.Text()
	job, input := shape.job()
	worker, err := ebbstore.NewWorker(client, job, ebbstore.WorkerOptions[int64]{
		Store:   store,
		Sources: []ebbstore.Feed{input.From(shape.source(&isOver))},
		Sink: func(_ context.Context, batch []ebbstore.Output[int64]) error {
			outputs += len(batch)
			return nil
		},
		OnCommit: func(_ context.Context, positions ebbstore.Positions) error {
			last = jobMark{positions[input.Name], time.Now(), cpuTime()}
			if first.position == 0 && last.position >= shape.warmUp {
				first = last
				time.AfterFunc(time.Duration(seconds*float64(time.Second)), func() { isOver.Store(true) })
			}
			return nil
		},
		// A run that was interrupted measures nothing.
		OnRetry: check,
	})
	check(err)
	check(worker.Run(ctx))
	check(client.Admin().DropStore(ctx, store))

	records := float64(last.position - first.position)
	fmt.Fprintf(os.Stderr, "%d outputs, %.2f µs of CPU a record\n", outputs, (last.cpu-first.cpu).Seconds()*1e6/records)
	return map[string]float64{"perSecond": records / last.at.Sub(first.at).Seconds()}
}
