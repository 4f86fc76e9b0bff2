package tests

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	ebbstore "ebbstore.example/client"
)

var (
	perSecond = ebbstore.NewWindowedReducingState[int64]("perSecond", ebbstore.Sum, ebbstore.Tumbling{Size: time.Second})
	visits    = ebbstore.NewWindowedListState("visits", ebbstore.JSON[int](), ebbstore.Sessions{Gap: time.Second})

	showSums   = ebbstore.HandleWindows(perSecond, showWindow[int64])
	showVisits = ebbstore.HandleWindows(visits, showWindow[[]int])
)

func at(ms int64) ebbstore.Option { return ebbstore.At(time.UnixMilli(ms)) }

func span(startMs, endMs int64) ebbstore.Bounds {
	return ebbstore.Bounds{Start: time.UnixMilli(startMs), End: time.UnixMilli(endMs)}
}

func showWindow[T any](c handlerContext, w ebbstore.Window[T]) error {
	return show(c)(w.Key+"/"+w.Namespace, w.Start.UnixMilli(), w.End.UnixMilli(), w.Value)
}

func windowJob(handlers ...ebbstore.WindowHandler[string]) ebbstore.Job[string] {
	job := actJob(perSecond, visits)
	job.OnWindow = handlers
	return job
}

func TestStatesWithWindowsLackWhatTheyCannotDo(t *testing.T) {
	rolling := ebbstore.NewRollingStatsState("s", ebbstore.Rolling{})
	for _, handle := range []any{perSecond.Key(""), visits.Key(""), rolling.Key(""), ebbstore.BoundWindowedFold[int64, int64]{}, ebbstore.BoundWindowedList[int]{}} {
		for _, name := range []string{"Put", "Replace", "Touch"} {
			if _, has := reflect.TypeOf(handle).MethodByName(name); has {
				t.Errorf("%T has %s", handle, name)
			}
		}
	}
}

func TestWindowsAreDescribedAsDeclared(t *testing.T) {
	ctx, client := t.Context(), sharedClient(t)
	hopping := ebbstore.Hopping{Size: time.Hour, Every: time.Minute, Offset: time.Second, AllowedLateness: 2 * time.Minute}
	sessions := ebbstore.Sessions{Gap: time.Minute, ProcessingTime: true}
	rolling := ebbstore.Rolling{Last: time.Hour, Every: time.Minute, Time: ebbstore.EventTime}
	whole := ebbstore.StateOptions{TTL: time.Hour, ExpiresWhole: true}
	open(t, client, ebbstore.NewWindowedStatsState("a", hopping), ebbstore.NewWindowedStatsState("b", sessions),
		ebbstore.NewRollingStatsState("c", rolling), ebbstore.NewCounterMapState[float64]("d", ebbstore.String(), ebbstore.Min, whole))
	info := map[string]ebbstore.StateInfo{}
	for _, state := range must(client.Admin().DescribeStore(ctx, storeName(t))).in(t).States {
		info[state.Name] = state
	}
	equal(t, []any{info["a"].Windows, info["b"].Windows, info["c"].Windows, *info["c"].Rolling}, []any{hopping, sessions, nil, rolling})
	equal(t, []any{info["d"].Kind, info["d"].Counters, info["d"].Double, info["d"].Options}, []any{"map", "min", true, whole})

	_, err := client.Open(ctx, storeName(t), ebbstore.NewWindowedStatsState("e", ebbstore.Tumbling{Size: 60}))
	fails(t, err, ebbstore.ErrInvalidDescriptor)
	says(t, err, "give it a unit")
}

func TestAClosedWindowIsDecodedOnlyByItsState(t *testing.T) {
	ctx, client := t.Context(), sharedClient(t)
	store := open(t, client, perSecond, visits)
	must(visits.Key("k").Append(ctx, store, 7, at(-100), ebbstore.Namespace("n"))).is(t, ebbstore.Stored)
	must(store.AdvanceWatermark(ctx, "", time.UnixMilli(5000))).in(t)
	must(perSecond.Key("k").Add(ctx, store, 1, at(0))).is(t, ebbstore.Late)

	want := ebbstore.Window[[]int]{Key: "k", Namespace: "n", Bounds: span(-100, 900), Value: []int{7}}
	event := must(store.PollEvents(ctx, 0)).in(t).Due[0]
	found(visits.Closed(event)).is(t, want)
	found(perSecond.Closed(event)).fails(t, errAbsent)
	found(visits.Expired(event)).fails(t, errAbsent)
	found(visits.Closed(*all(client.Admin().DescribeKey(ctx, store.Name(), "k")).in(t)[0].Event)).is(t, want)

	other := ebbstore.NewWindowedReducingState[int64]("perSecond", ebbstore.Sum, ebbstore.Tumbling{Size: time.Minute})
	must(other.Key("k").Add(ctx, store, 1, at(9000))).fails(t, ebbstore.ErrDescriptorMismatch)
}

func TestAReadWithoutATimeSaysItsOwn(t *testing.T) {
	ctx, store := t.Context(), open(t, sharedClient(t), perSecond, visits)
	perSecond.Key("k").AddAsync(ctx, store, 1, at(1500))
	must(store.AdvanceWatermark(ctx, "", time.UnixMilli(1200))).in(t)
	entry := found(perSecond.Key("k").GetEntry(ctx, store)).in(t)
	equal(t, []any{entry.Window, entry.AsOf}, []any{span(1000, 2000), time.UnixMilli(1200)})
	equal(t, must(visits.Key("k").Page(ctx, store, nil)).in(t).AsOf, time.UnixMilli(1200))
}

func TestEachStateWithWindowsNeedsOneHandler(t *testing.T) {
	ctx, client := t.Context(), sharedClient(t)
	stray := ebbstore.HandleWindows(ebbstore.NewWindowedStatsState("stray", ebbstore.Tumbling{Size: time.Second}), showWindow[ebbstore.Stats])
	for text, job := range map[string]ebbstore.Job[string]{
		"window":    windowJob(),
		`"visits"`:  windowJob(showSums),
		"and has 2": windowJob(showSums, showVisits, showSums),
		`"stray"`:   windowJob(showSums, showVisits, stray),
	} {
		says(t, must(ebbstore.TestJob(ctx, client, job, ebbstore.TestOptions{})).err, text)
	}
}

func TestWindowsInATestedJob(t *testing.T) {
	test := testJob(t, windowJob(showSums, showVisits), ebbstore.TestOptions{HoldWatermark: true})
	write := func(c handlerContext) error {
		visits.In(c).Append(int(c.Time().UnixMilli()), ebbstore.Namespace("n"))
		return perSecond.In(c).Add(1)
	}
	test.sendAt(900, write).is(t, []string{})
	test.sendAt(100, write).is(t, []string{})
	must(test.AdvanceWatermark(t.Context(), time.UnixMilli(2000))).is(t, []string{"k/ 0 1000 2", "k/n 100 1900 [100 900]"})
	test.sendAt(500, write).is(t, []string{"late"})
	test.sendAt(3000, func(c handlerContext) error { return perSecond.In(c).Add(1, at(0)) }).is(t, []string{"late"})
}

func TestCountersAndTouchesInAHandler(t *testing.T) {
	whole := ebbstore.StateOptions{TTL: time.Hour, ExpiresWhole: true}
	counters := ebbstore.NewCounterMapState[int64]("counters", ebbstore.String(), ebbstore.Sum, whole)
	steps := ebbstore.NewListState("steps", ebbstore.String(), whole)
	seen := ebbstore.NewValueState("seen", ebbstore.String(), ebbstore.StateOptions{TTL: time.Hour})
	fields := ebbstore.NewMapState("fields", ebbstore.String(), ebbstore.String(), ebbstore.StateOptions{TTL: time.Hour})
	plainTest(t, counters, steps, seen, fields).emits(func(c handlerContext) error {
		counters.In(c).Add("a", 2)
		show(c)(counters.In(c).AddAndGet("a", 3))
		show(c)(counters.In(c).TouchWhole())
		show(c)(steps.In(c).Touch())
		seen.In(c).Put("yes")
		show(c)(seen.In(c).Touch())
		return show(c)(fields.In(c).Touch("a"))
	}, "5 true <nil>", "true <nil>", "false <nil>", "true <nil>", "false <nil>")
}

// orderedJob emits the length of each text. A text starts with its time, and "\xff" is one that the codec refuses.
func orderedJob() (ebbstore.Job[string], *ebbstore.Input[string, string, string]) {
	input := &ebbstore.Input[string, string, string]{
		Name:     "texts",
		Decode:   func(record ebbstore.Record[string]) (string, error) { return record.Value, nil },
		Key:      func(string) string { return "k" },
		Time:     func(text string) time.Time { return time.UnixMilli(int64(text[0])) },
		Disorder: time.Second,
		Ordered:  ebbstore.String(),
		OnRecord: func(c handlerContext, text string) error { return show(c)(c.Key(), text[:1], len(text)) },
	}
	return ebbstore.Job[string]{
		Inputs:     []ebbstore.JobInput[string]{input},
		OnRejected: func(c handlerContext, r ebbstore.Rejection) error { return show(c)(r.Reason, r.Record.Offset) },
	}, input
}

func TestOrderedRecordsThatExceedOneRequest(t *testing.T) {
	job, input := orderedJob()
	texts, want := []string{"\xff", strings.Repeat("z", 3_000_001)}, []string{"unreadable 0", "oversized 1"}
	for _, letter := range "hgfedcba" {
		texts = append(texts, strings.Repeat(string(letter), 2_500_000))
	}
	for _, letter := range "abcdefgh" {
		want = append(want, fmt.Sprintf("k %c 2500000", letter))
	}
	texts, want = append(texts, "\xff"), append(want[:2:2], append([]string{"unreadable 10"}, want[2:]...)...)
	var got []string
	worker := must(ebbstore.NewWorker(sharedClient(t), job, workerOptions{
		Store: storeName(t), Sources: []ebbstore.Feed{input.From(ebbstore.SliceSource(texts))},
		Sink: func(_ context.Context, outputs []ebbstore.Output[string]) error {
			for _, output := range outputs {
				got = append(got, output.Value)
			}
			return nil
		},
	})).in(t)
	succeeds(t, worker.Drain(t.Context()))
	equal(t, got, want)
}

func TestOrderedAndLateRecordsInATestedJob(t *testing.T) {
	job, input := orderedJob()
	input.OnLate = func(c handlerContext, text string) error { return show(c)(c.Key(), "has missed", text) }
	ctx, test := t.Context(), testJob(t, job, ebbstore.TestOptions{HoldWatermark: true})
	must(input.Send(ctx, test.JobTest, "c")).is(t, []string{})
	must(input.Send(ctx, test.JobTest, "b")).is(t, []string{})
	must(test.AdvanceWatermark(ctx, time.UnixMilli(1000))).is(t, []string{"k b 1", "k c 1"})
	must(input.Send(ctx, test.JobTest, "a")).is(t, []string{"k has missed a"})
}
