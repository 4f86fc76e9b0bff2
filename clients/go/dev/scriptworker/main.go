// Scriptworker runs the jobs of the shared worker tests. test/workers/README.md describes what it reads and writes.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"sync"
	"time"

	ebbstore "ebbstore.example/client"
)

type (
	object = map[string]any
	// A line is the value of an output.
	line = []string
)

var printing sync.Mutex

func report(message object) error {
	printing.Lock()
	defer printing.Unlock()
	return json.NewEncoder(os.Stdout).Encode(message)
}

func sinkNamed(name string, blocks time.Duration) ebbstore.Sink[line] {
	return func(_ context.Context, outputs []ebbstore.Output[line]) error {
		time.Sleep(blocks)
		var described []object
		for _, output := range outputs {
			fields := object{"id": output.ID, "key": nil, "value": output.Value, "timeMs": nil}
			if output.HasKey {
				fields["key"] = output.Key
			}
			if !output.Time.IsZero() {
				fields["timeMs"] = output.Time.UnixMilli()
			}
			described = append(described, fields)
		}
		return report(object{"outputs": described, "sink": name})
	}
}

func describe(err error) any {
	if err == nil {
		return nil
	}
	fields := object{"message": err.Error()}
	if handler, ok := errors.AsType[*ebbstore.HandlerError](err); ok {
		if fields["reason"] = "HANDLER"; handler.Input != "" {
			fields["input"], fields["offset"] = handler.Input, handler.Offset
		}
	} else if failure, ok := errors.AsType[*ebbstore.Error](err); ok {
		fields["reason"] = string(failure.Reason)
	}
	return fields
}

// work runs one job, and stops it when stopping ends.
func work(stopping context.Context, run runSpec) error {
	client, err := ebbstore.Connect(run.Address, ebbstore.Config{})
	if err != nil {
		return err
	}
	defer client.Close()
	job, sources := run.job()
	worker, err := ebbstore.NewWorker(client, job, ebbstore.WorkerOptions[line]{
		Store:          run.Store,
		Sources:        sources,
		Sink:           sinkNamed("", run.SinkBlocksMs.duration()),
		SideSinks:      []ebbstore.SideSink{side.To(sinkNamed("side", 0))},
		Concurrency:    run.Concurrency,
		CommitEvery:    run.CommitEveryMs.duration(),
		CommitRecords:  run.CommitRecords,
		HandlerTimeout: run.HandlerTimeoutMs.duration(),
		Update:         run.Update,
		Renamed:        run.Renamed,
		Retired:        run.Retired,
		OnCommit: func(_ context.Context, positions ebbstore.Positions) error {
			return report(object{"commit": positions})
		},
	})
	if err != nil {
		return err
	}
	ctx := context.Background()
	context.AfterFunc(stopping, func() { worker.Stop(ctx) })
	switch run.Drain {
	case nil:
		return worker.Run(ctx)
	case "present":
		return worker.Drain(ctx)
	case "all":
		return worker.DrainAll(ctx)
	}
	return worker.DrainTo(ctx, time.UnixMilli(int64(run.Drain.(float64))))
}

func main() {
	stop := func() {}
	for input := json.NewDecoder(os.Stdin); ; {
		var command json.RawMessage
		if err := input.Decode(&command); err == io.EOF {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		if string(command) == `"stop"` {
			stop()
			continue
		}
		var run runSpec
		if err := json.Unmarshal(command, &run); err != nil {
			log.Fatal(err)
		}
		stopping, cancel := context.WithCancel(context.Background())
		stop = cancel
		go func() { report(object{"end": describe(work(stopping, run))}) }()
	}
}
