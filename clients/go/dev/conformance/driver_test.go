package conformance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"syscall"
	"testing"
	"time"

	ebbstore "ebbstore.example/client"
	"ebbstore.example/client/dev/testserver"
)

// An answer waits for an operation, and gives its result in the scenarios' terms.
type answer func() (any, error)

// queue is what a store, an owner and a batch have in common.
type queue interface {
	ebbstore.Queue
	SetClockAsync(context.Context, time.Time) ebbstore.Pending
	AdvanceWatermarkAsync(context.Context, string, time.Time) ebbstore.Future[ebbstore.Clocks]
	MarkIdleAsync(context.Context, string) ebbstore.Future[ebbstore.Clocks]
	SetTimerAsync(context.Context, ebbstore.Timer) ebbstore.Pending
	DeleteTimerAsync(context.Context, ebbstore.Timer) ebbstore.Pending
	PollEventsAsync(context.Context, int) ebbstore.Future[ebbstore.Events]
	AckEventsAsync(context.Context, ...ebbstore.Event) ebbstore.Pending
	EraseKeyAsync(context.Context, string) ebbstore.Future[ebbstore.Erased]
}

type positioned interface {
	SetPositionAsync(context.Context, string, int64) ebbstore.Pending
	SwapPositionAsync(context.Context, string, int64, int64) ebbstore.Pending
}

var ctx = context.Background()

type driver struct {
	t         *testing.T
	server    *testserver.Server
	client    *ebbstore.Client
	prefix    string
	states    map[string]state
	stores    map[string]*ebbstore.Store
	owners    map[string]*ebbstore.Owner
	events    map[string][]ebbstore.Event
	snapshots map[string][]byte
}

func newDriver(t *testing.T, server *testserver.Server, client *ebbstore.Client, prefix string) *driver {
	t.Cleanup(func() {
		// Leaving them would slow each later restart.
		names, _ := client.Admin().ListStores(ctx)
		for _, name := range names {
			client.Admin().DropStore(ctx, name)
		}
	})
	return &driver{
		t, server, client, prefix, map[string]state{}, map[string]*ebbstore.Store{},
		map[string]*ebbstore.Owner{}, map[string][]ebbstore.Event{}, map[string][]byte{},
	}
}

func (d *driver) perform(step fields) (any, error) {
	name, owner, admin := d.prefix+"-"+step.text("store", "main"), d.owners[step.text("as", "")], d.client.Admin()
	switch step["do"] {
	case "open", "claim", "resume":
		return d.declare(name, step)
	case "close":
		return nil, owner.Release(ctx)
	case "commit":
		return nil, owner.Commit(ctx)
	case "rollback":
		return nil, owner.Rollback(ctx)
	case "describe":
		info, err := admin.DescribeStore(ctx, name)
		entries := fields{}
		for _, state := range info.States {
			entries[state.Name] = state.Entries
		}
		return fields{
			"entries": entries, "timers": info.Timers, "watermark": ms(info.Watermark), "eventClock": ms(info.EventClock),
			"positions": positions(info.Positions), "epoch": info.Epoch,
		}, err
	case "sweep":
		return admin.Sweep(ctx, name)
	case "dropState":
		return nil, admin.DropState(ctx, name, step.text("state", "s"))
	case "snapshot":
		var file bytes.Buffer
		err := d.client.Snapshot(ctx, name, &file)
		d.snapshots[step.text("save", "last")] = file.Bytes()
		return nil, err
	case "restore":
		file := bytes.NewReader(d.snapshots[step.text("saved", "last")])
		return d.client.Restore(ctx, name, file, ebbstore.RestoreOptions{Replace: step.flag("replace")})
	case "restart":
		d.server.Stop(syscall.SIGTERM)
		return nil, d.server.Run()
	}

	if d.stores[name] == nil {
		store, err := d.client.Open(ctx, name)
		if err != nil {
			return nil, err
		}
		d.stores[name] = store
	}
	store := d.stores[name]
	switch {
	case step["do"] == "scan":
		return d.states[step.text("state", "s")].scan(store, ebbstore.KeyPrefix(step.text("prefix", "")))
	case step["do"] == "batch":
		return d.batch(store, step.steps())
	case owner != nil:
		return d.start(owner, step)()
	case step["do"] == "position":
		return d.batch(store, []fields{step})
	}
	return d.start(store, step)()
}

func (d *driver) declare(name string, step fields) (result any, err error) {
	declarations := []ebbstore.Declaration{ebbstore.ManualClock(), ebbstore.WatermarkInputs(step.texts("inputs")...)}
	if !step.has("inputs") && (d.stores[name] != nil || step.flag("readOnly")) {
		declarations = nil
	}
	if step.flag("update") {
		declarations = append(declarations, ebbstore.Update())
	}
	states := map[string]state{}
	specs, _ := step["states"].(map[string]any)
	for stateName, spec := range specs {
		states[stateName] = newState(stateName, spec.(map[string]any))
		declarations = append(declarations, states[stateName].declaration)
	}
	if step.flag("readOnly") {
		_, err := d.client.OpenReadOnly(ctx, name, declarations...)
		return nil, err
	}
	if step["do"] == "open" {
		store, err := d.client.Open(ctx, name, declarations...)
		if err != nil {
			return nil, err
		}
		d.stores[name] = store
	} else if result, err = d.claim(name, step, declarations); err != nil {
		return nil, err
	}
	maps.Copy(d.states, states)
	return result, nil
}

func (d *driver) claim(name string, step fields, declarations []ebbstore.Declaration) (any, error) {
	session := step.text("as", "")
	if step["do"] == "resume" {
		declarations = append(declarations, ebbstore.Resume(d.owners[session].ID()))
	}
	owner, err := d.client.Own(ctx, name, declarations...)
	if err != nil {
		return nil, err
	}
	d.t.Cleanup(func() { owner.Release(ctx) })
	d.owners[session] = owner
	claim := owner.Claim()
	return fields{"epoch": claim.Epoch, "watermark": ms(claim.Watermark), "positions": positions(claim.Positions)}, nil
}

func (d *driver) batch(store *ebbstore.Store, steps []fields) (any, error) {
	var answers []answer
	err := store.Batch(ctx, func(batch *ebbstore.Batch) error {
		for _, step := range steps {
			answers = append(answers, d.start(batch, step))
		}
		return nil
	})
	// The scenario judges each late write by its own result.
	if errors.Is(err, ebbstore.ErrLate) {
		err = nil
	}
	return collect(answers, err, func(wait answer) (any, error) { return wait() })
}

func (d *driver) start(q queue, step fields) answer {
	at := time.UnixMilli(number[int64](step["time"]))
	timer := ebbstore.Timer{Key: step.text("key", "k"), Namespace: step.text("namespace", ""), Domain: domains[step.text("domain", "")], Time: at}
	switch step["do"] {
	case "clock":
		return done(q.SetClockAsync(ctx, at))
	case "watermark":
		if step.flag("idle") {
			return future(q.MarkIdleAsync(ctx, step.text("input", "")), clocks)
		}
		return future(q.AdvanceWatermarkAsync(ctx, step.text("input", ""), at), clocks)
	case "setTimer":
		return done(q.SetTimerAsync(ctx, timer))
	case "deleteTimer":
		return done(q.DeleteTimerAsync(ctx, timer))
	case "poll":
		poll := q.PollEventsAsync(ctx, number[int](step["limit"]))
		return func() (any, error) {
			events, err := poll.Wait(ctx)
			d.events[step.text("save", "last")] = events.Due
			return collect(events.Due, err, d.event)
		}
	case "ack":
		return done(q.AckEventsAsync(ctx, d.events[step.text("saved", "last")]...))
	case "position":
		source, offset := step.text("source", ""), number[int64](step["offset"])
		if step.has("expected") {
			return done(q.(positioned).SwapPositionAsync(ctx, source, number[int64](step["expected"]), offset))
		}
		return done(q.(positioned).SetPositionAsync(ctx, source, offset))
	}
	if answer := d.states[step.text("state", "s")].start(q, step); answer != nil {
		return answer
	}
	return func() (any, error) { return nil, fmt.Errorf("this state has no %v", step["do"]) }
}

func (d *driver) event(event ebbstore.Event) (any, error) {
	if timer := event.Timer; timer != nil {
		domain := map[ebbstore.TimeDomain]string{ebbstore.ProcessingTime: "processing", ebbstore.EventTime: "event"}[timer.Domain]
		return fields{"key": timer.Key, "namespace": timer.Namespace, "domain": domain, "time": ms(timer.Time)}, nil
	}
	if event.Window != nil {
		return d.states[event.Window.State].closed(event)
	}
	expiry := event.Expiry
	result, err := d.states[expiry.State].expired(event)
	maps.Copy(result, fields{"key": expiry.Key, "namespace": expiry.Namespace, "state": expiry.State, "expiresAt": ms(expiry.ExpiresAt)})
	return result, err
}

func ms(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.UnixMilli()
}

func clocks(c ebbstore.Clocks) any {
	return fields{"watermark": ms(c.Watermark), "eventClock": ms(c.EventClock), "eventsDue": c.EventsDue}
}

func positions(offsets ebbstore.Positions) fields {
	result := fields{}
	for source, offset := range offsets {
		result[source] = offset
	}
	return result
}

func collect[T any](items []T, err error, show func(T) (any, error)) (any, error) {
	results := make([]any, len(items))
	for at := 0; at < len(items) && err == nil; at++ {
		results[at], err = show(items[at])
	}
	return results, err
}

func done(pending ebbstore.Pending) answer {
	return func() (any, error) { return nil, pending.Wait(ctx) }
}

func future[T any](started ebbstore.Future[T], show func(T) any) answer {
	return func() (any, error) {
		value, err := started.Wait(ctx)
		return show(value), err
	}
}

func lookup[T any](started ebbstore.Lookup[T], absent any, show func(T) any) answer {
	return func() (any, error) {
		value, ok, err := started.Wait(ctx)
		if !ok {
			return absent, err
		}
		return show(value), nil
	}
}
