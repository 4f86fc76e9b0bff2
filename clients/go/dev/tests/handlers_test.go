package tests

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	ebbstore "ebbstore.example/client"
)

type (
	handlerContext = ebbstore.Context[string]
	// An act is a record that brings its own handler.
	act struct {
		key string
		ms  int64
		do  func(handlerContext) error
	}
	actInput = ebbstore.Input[act, act, string]
)

var errBroken = errors.New("broken on purpose")

func newActInput(name string) *actInput {
	return &actInput{
		Name:     name,
		Decode:   func(record ebbstore.Record[act]) (act, error) { return record.Value, nil },
		Key:      func(a act) string { return a.key },
		Time:     func(a act) time.Time { return time.UnixMilli(a.ms) },
		OnRecord: func(c handlerContext, a act) error { return a.do(c) },
	}
}

var acts = newActInput("acts")

func actJob(more ...ebbstore.Declaration) ebbstore.Job[string] {
	return ebbstore.Job[string]{
		States: append(more, states...),
		Inputs: []ebbstore.JobInput[string]{acts},
		OnTimer: func(c handlerContext, timer ebbstore.Timer) error {
			return c.Emit(fmt.Sprintf("%s/%s in domain %d at %d", c.Key(), timer.Namespace, timer.Domain, timer.Time.UnixMilli()))
		},
		OnRejected: func(c handlerContext, r ebbstore.Rejection) error { return c.Emit(r.Reason) },
	}
}

type jobTest struct {
	*ebbstore.JobTest[string]
	t *testing.T
}

func testJob(t *testing.T, job ebbstore.Job[string], options ebbstore.TestOptions) jobTest {
	test := must(ebbstore.TestJob(t.Context(), sharedClient(t), job, options)).in(t)
	t.Cleanup(func() { succeeds(t, test.Close(context.Background())) })
	return jobTest{test, t}
}

func plainTest(t *testing.T, more ...ebbstore.Declaration) jobTest {
	return testJob(t, actJob(more...), ebbstore.TestOptions{})
}

func (test jobTest) sendAt(ms int64, do func(handlerContext) error) result[[]string] {
	return must(acts.Send(test.t.Context(), test.JobTest, act{"k", ms, do}))
}

// emits runs a handler for the key "k", and checks its outputs.
func (test jobTest) emits(do func(handlerContext) error, want ...string) {
	test.t.Helper()
	test.sendAt(0, do).is(test.t, append([]string{}, want...))
}

// show gives a function that emits all the results of a call.
func show(c handlerContext) func(...any) error {
	return func(results ...any) error { return c.Emit(strings.TrimSpace(fmt.Sprintln(results...))) }
}

func count(c handlerContext) error { return totals.In(c).Add(1) }

func TestAHandlerReadsItsOwnWrites(t *testing.T) {
	test := plainTest(t)
	window := ebbstore.Namespace("window")
	test.emits(func(c handlerContext) error {
		name := names.In(c)
		show(c)(name.Get())
		name.Put("plain")
		name.Put("windowed", window)
		show(c)(name.Get())
		show(c)(name.Get(window))
		show(c)(name.TryPut("refused", ebbstore.IfAbsent()))
		name.Clear(window)
		show(c)(name.Get())
		name.Clear()
		show(c)(name.Get())
		name.Put("last", ebbstore.IfAbsent())
		entry, _, err := name.GetEntry()
		return show(c)(entry.Value, entry.Timestamp.UnixMilli(), err)
	}, "false <nil>", "plain true <nil>", "windowed true <nil>", "exists <nil>", "plain true <nil>", "false <nil>", "last 0 <nil>")
	found(names.Key("k").Get(t.Context(), test.Store)).is(t, "last")
}

func TestListsAndMapsInAHandler(t *testing.T) {
	test := plainTest(t)
	test.emits(func(c handlerContext) error {
		list, tagged := numbers.In(c), tags.In(c)
		list.Append(9)
		list.Replace([]int{1, 2})
		list.AppendAll([]int{3})
		show(c)(list.Values(ebbstore.PageSize(2)))
		for _, tag := range []string{"a", "b", "c", "d"} {
			tagged.Put(tag, []byte{1})
		}
		tagged.Remove("c")
		show(c)(tagged.TryPut("a", nil, ebbstore.IfAbsent()))
		show(c)(tagged.Get("a"))
		for entry, err := range tagged.Between(new("b"), nil).All() {
			show(c)(entry.Key, err)
		}
		list.Clear()
		return show(c)(list.Count())
	}, "[1 2 3] <nil>", "exists <nil>", "[1] true <nil>", "b <nil>", "d <nil>", "0 <nil>")
	test.emits(func(c handlerContext) error {
		show(c)(c.Erase())
		return show(c)(tags.In(c).Count())
	}, "{3 0 false} <nil>", "0 <nil>")
}

func TestCustomFoldsFromSeveralGoroutines(t *testing.T) {
	product := ebbstore.NewCustomReducingState("product", ebbstore.Int64(), func(a, b int64) int64 { return a * b }, forGood)
	test := plainTest(t, product)
	for _, namespace := range []string{"", "asks the server"} {
		in := ebbstore.Namespace(namespace)
		test.emits(func(c handlerContext) error {
			var adding sync.WaitGroup
			for range 10 {
				adding.Go(func() { product.In(c).Add(2, in) })
			}
			adding.Wait()
			return show(c)(product.In(c).Add(3, in))
		}, "3072 <nil>")
		found(product.Key("k").Get(t.Context(), test.Store, in)).is(t, 3072)
	}
}

func TestACarriedReadRenews(t *testing.T) {
	seen := ebbstore.NewValueState("seen", ebbstore.String(), ebbstore.StateOptions{TTL: time.Minute, Renew: ebbstore.RenewOnReadAndWrite})
	test := plainTest(t, seen)
	readLater := func(want string, options ...ebbstore.Option) {
		t.Helper()
		must(test.AdvanceClock(t.Context(), 40*time.Second)).in(t)
		test.emits(func(c handlerContext) error { return show(c)(seen.In(c).Get(options...)) }, want)
	}
	test.emits(func(c handlerContext) error { return seen.In(c).Put("yes") })
	readLater("yes true <nil>")
	readLater("yes true <nil>", ebbstore.Peek())
	readLater("false <nil>")
}

func TestTimersInBothDomains(t *testing.T) {
	ctx, test := t.Context(), testJob(t, actJob(), ebbstore.TestOptions{HoldWatermark: true})
	test.emits(func(c handlerContext) error {
		at := time.UnixMilli(5000)
		for _, namespace := range []string{"kept", "deleted"} {
			c.SetTimer(at, ebbstore.Namespace(namespace))
			c.SetProcessingTimer(at, ebbstore.Namespace(namespace))
		}
		c.DeleteTimer(at, ebbstore.Namespace("deleted"))
		return c.DeleteProcessingTimer(at, ebbstore.Namespace("deleted"))
	})
	test.sendAt(60_000, count).is(t, []string{})
	must(test.AdvanceWatermark(ctx, time.UnixMilli(5000))).is(t, []string{"k/kept in domain 1 at 5000"})
	must(test.AdvanceClock(ctx, 4*time.Second)).is(t, []string{})
	must(test.AdvanceClock(ctx, time.Second)).is(t, []string{"k/kept in domain 0 at 5000"})
	test.sendAt(4000, count).is(t, []string{"late"})
}

func TestAFailedHandlerKeepsNothing(t *testing.T) {
	test := plainTest(t)
	undeclared := ebbstore.NewValueState("undeclared", ebbstore.String(), forGood)
	for offset, failure := range []struct {
		do   func(handlerContext) error
		says string
	}{
		{func(handlerContext) error { return errBroken }, "failed: broken on purpose"},
		{func(handlerContext) error { panic("out of luck") }, "panic: out of luck"},
		{func(handlerContext) error { runtime.Goexit(); return nil }, "ended its goroutine"},
		{func(c handlerContext) error { c.SetTimer(time.Time{}); return nil }, "the time is not set"},
		{func(c handlerContext) error { undeclared.In(c).Put(""); return nil }, "STATE_NOT_FOUND"},
	} {
		err := test.sendAt(0, func(c handlerContext) error { count(c); return failure.do(c) }).err
		says(t, err, failure.says)
		handler, _ := errors.AsType[*ebbstore.HandlerError](err)
		equal(t, []any{handler.Input, handler.Offset}, []any{"acts", int64(offset)})
	}
	test.sendAt(0, func(handlerContext) error { panic(errBroken) }).fails(t, errBroken)
	test.emits(func(c handlerContext) error { return show(c)(totals.In(c).AddAndGet(1)) }, "1 true <nil>")
}

func TestARecordThatCannotBeStoredIsRejected(t *testing.T) {
	test := plainTest(t)
	for reason, text := range map[string]string{"unstorable": "\xff", "oversized": strings.Repeat("x", 16<<20)} {
		test.emits(func(c handlerContext) error {
			// Waiting for the sum sends the write, so the server must undo it.
			show(c)(totals.In(c).AddAndGet(1))
			names.In(c).Put(text)
			return nil
		}, reason)
	}
	found(totals.Key("k").Get(t.Context(), test.Store)).fails(t, errAbsent)
}

func TestAHandlerCanWriteMoreThanARequestHolds(t *testing.T) {
	plainTest(t).emits(func(c handlerContext) error {
		for index := range 40 {
			tags.In(c).Put(ebbstore.IntKey(index), make([]byte, 450_000))
		}
		return show(c)(tags.In(c).Count())
	}, "40 <nil>")
}

func TestAContextEndsWithItsHandler(t *testing.T) {
	test := plainTest(t)
	var stale handlerContext
	test.emits(func(c handlerContext) error { stale = c; return nil })
	found(names.In(stale).Get()).fails(t, ebbstore.ErrClosed)
	err := test.sendAt(0, func(handlerContext) error { stale.Emit("lost"); return nil }).err
	says(t, err, "after its handler returned")
}

func TestSideOutputsAreCopied(t *testing.T) {
	const lists = ebbstore.SideOutput[[]int]("lists")
	test := plainTest(t)
	test.emits(func(c handlerContext) error {
		list := []int{1}
		lists.Emit(c, list)
		list[0] = 2
		return lists.Emit(c, list)
	})
	equal(t, lists.Emitted(test.JobTest), [][]int{{1}, {2}})
}

func TestStateThatIsNotKeyed(t *testing.T) {
	backlog := ebbstore.NewUnionListState("backlog", ebbstore.String(), forGood)
	rules := newActInput("rules")
	rules.Key, rules.Time, rules.Broadcast = nil, nil, true
	job := actJob(backlog)
	job.Inputs = append(job.Inputs, rules)
	test := testJob(t, job, ebbstore.TestOptions{})
	write := func(c handlerContext) error { return backlog.In(c).Append("rule") }

	must(rules.Send(t.Context(), test.JobTest, act{do: write})).in(t)
	test.sendAt(0, write).fails(t, ebbstore.ErrInvalidOperation)
	must(rules.Send(t.Context(), test.JobTest, act{do: count})).fails(t, ebbstore.ErrInvalidOperation)
	test.emits(func(c handlerContext) error { return show(c)(backlog.In(c).Values()) }, "[rule] <nil>")
}
