package ebbstore

import (
	"bytes"
	"context"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// A recorder decodes, with the generated code, the operations that were last started on it.
type recorder struct {
	t       *testing.T
	claimed bool
	request pb.ExecuteRequest
}

func (r *recorder) hasClaimed(*stateAddress) bool { return r.claimed }

func (r *recorder) start(_ context.Context, g *group) ticket {
	if err := proto.Unmarshal(g.encoded, &r.request); err != nil || g.err != nil {
		r.t.Fatal(err, g.err)
	}
	return ticket{}
}

func (r *recorder) has(want ...*pb.Operation) {
	r.t.Helper()
	if !proto.Equal(&r.request, &pb.ExecuteRequest{Operations: want}) {
		r.t.Errorf("got %v, want %v", r.request.Operations, want)
	}
}

func TestStateOperationsMatchTheGeneratedCode(t *testing.T) {
	ctx, q := t.Context(), &recorder{t: t, claimed: true}
	values := NewValueState("s", Bytes(), StateOptions{})
	value, entries := values.Key("k"), NewMapState("s", String(), Bytes(), StateOptions{}).Key("k")
	list := NewListState("s", Bytes(), StateOptions{}).Key("k")
	has := func(op *pb.Operation) {
		t.Helper()
		op.State, op.Key = "s", []byte("k")
		q.has(op)
	}
	a, b, empty := []byte("a"), []byte("b"), []byte{}

	value.GetAsync(ctx, q, Peek(), Namespace("n"), At(time.UnixMilli(-5)))
	has(&pb.Operation{Peek: true, Namespace: []byte("n"), EventTimeMs: new(int64(-5)), Action: &pb.Operation_Get{}})
	entries.GetAsync(ctx, q, "", At(time.UnixMilli(0)))
	has(&pb.Operation{EventTimeMs: new(int64(0)), Action: &pb.Operation_Get{Get: &pb.Get{MapKey: empty}}})
	entries.PutAsync(ctx, q, "a", b, IfAbsent(), TTL(time.Second))
	has(&pb.Operation{TtlMs: new(int64(1000)), Action: &pb.Operation_Put{Put: &pb.Put{MapKey: a, Value: b, IfAbsent: true}}})
	// These cross the sizes at which the length of a put, or of its operation, needs another byte.
	for _, limit := range []int{20, 1 << 7, 1 << 14, 1 << 21} {
		for size := limit - 20; size <= limit; size++ {
			stored := bytes.Repeat([]byte("abc"), size)[:size]
			value.PutAsync(ctx, q, stored, IfNewer())
			has(&pb.Operation{Action: &pb.Operation_Put{Put: &pb.Put{Value: stored, IfNewer: true}}})
		}
	}
	value.ExpectAsync(ctx, q, nil)
	has(&pb.Operation{Action: &pb.Operation_Expect{}})
	entries.ExpectAsync(ctx, q, "a", new([]byte))
	has(&pb.Operation{Action: &pb.Operation_Expect{Expect: &pb.Expect{MapKey: a, Value: empty}}})
	entries.RemoveAsync(ctx, q, "a")
	has(&pb.Operation{Action: &pb.Operation_Remove{Remove: &pb.Remove{MapKey: a}}})
	value.ClearAsync(ctx, q)
	has(&pb.Operation{Action: &pb.Operation_Clear{}})
	list.AppendAllAsync(ctx, q, [][]byte{a, nil, b})
	has(&pb.Operation{Action: &pb.Operation_Append{Append: &pb.Append{Values: [][]byte{a, empty, b}}}})
	list.ReplaceAsync(ctx, q, nil)
	has(&pb.Operation{Action: &pb.Operation_Replace{}})
	entries.Between(new(""), new("b")).PageAsync(ctx, q, a, Reverse(), Limit(300))
	has(&pb.Operation{Action: &pb.Operation_Range{Range: &pb.Range{FromMapKey: empty, ToMapKey: b, Reverse: true, Limit: 300, PageToken: a}}})
	list.CountAsync(ctx, q)
	has(&pb.Operation{Action: &pb.Operation_Range{Range: &pb.Range{CountOnly: true}}})
	list.CountAsync(ctx, q, Since(time.UnixMilli(-1)), Before(time.UnixMilli(0)))
	has(&pb.Operation{Action: &pb.Operation_Range{Range: &pb.Range{CountOnly: true, FromTimeMs: new(int64(-1)), ToTimeMs: new(int64(0))}}})
	entries.TouchAsync(ctx, q, "")
	has(&pb.Operation{Action: &pb.Operation_Touch{Touch: &pb.Touch{MapKey: empty}}})
	NewCounterMapState[int64]("s", String(), Sum, StateOptions{}).Key("k").AddAsync(ctx, q, "", 0)
	has(&pb.Operation{Action: &pb.Operation_Add{Add: &pb.Add{Number: &pb.Add_Int64Value{}, MapKey: empty}}})
	for _, term := range []int64{0, -1, math.MinInt64, math.MaxInt64} {
		NewReducingState[int64]("s", Sum, StateOptions{}).Key("k").AddAsync(ctx, q, term)
		has(&pb.Operation{Action: &pb.Operation_Add{Add: &pb.Add{Number: &pb.Add_Int64Value{Int64Value: term}}}})
		NewStatsState("s", StateOptions{}).Key("k").AddAsync(ctx, q, float64(term))
		has(&pb.Operation{Action: &pb.Operation_Add{Add: &pb.Add{Number: &pb.Add_DoubleValue{DoubleValue: float64(term)}}}})
	}

	q.claimed = false
	values.GetManyAsync(ctx, q, []string{"", "\xff"})
	declared := &pb.StateDescriptor{Kind: &pb.StateDescriptor_Value{}}
	q.has(&pb.Operation{State: "s", Declared: declared, Action: &pb.Operation_Get{}},
		&pb.Operation{State: "s", Declared: declared, Key: []byte{0xff}, Action: &pb.Operation_Get{}})
}

func TestTimersMatchTheGeneratedCode(t *testing.T) {
	q := &recorder{t: t}
	queued{queue: q}.SetTimerAsync(t.Context(), Timer{"k", "n", EventTime, time.UnixMilli(-7)})
	timer := &pb.Timer{TimeDomain: pb.TimeDomain_TIME_DOMAIN_EVENT, TimeMs: -7}
	q.has(&pb.Operation{Key: []byte("k"), Namespace: []byte("n"), Action: &pb.Operation_SetTimer{SetTimer: timer}})
}

func TestEachActionHasItsFieldNumber(t *testing.T) {
	names := strings.Fields(`get put add append range replace remove clear expect touch set_timer delete_timer poll_events
		ack_events advance_watermark set_clock set_position commit rollback erase_key`)
	actions := []action{actionGet, actionPut, actionAdd, actionAppend, actionRange, actionReplace, actionRemove,
		actionClear, actionExpect, actionTouch, actionSetTimer, actionDeleteTimer, actionPollEvents, actionAckEvents,
		actionAdvanceWatermark, actionSetClock, actionSetPosition, actionCommit, actionRollback, actionEraseKey}
	fields := new(pb.Operation).ProtoReflect().Descriptor().Oneofs().ByName("action").Fields()
	for at := range fields.Len() {
		if field := fields.Get(at); string(field.Name()) != names[at] || action(field.Number()) != actions[at] {
			t.Errorf("%s is field %d, and %s is %d", field.Name(), field.Number(), names[at], actions[at])
		}
	}
}

func resultOf(t *testing.T, sent *pb.Result) result {
	// A newer server may send fields that this client does not know.
	sent.ProtoReflect().SetUnknown([]byte{15<<3 | 5, 1, 2, 3, 4})
	response, _ := proto.Marshal(&pb.OwnResponse{Claim: &pb.Claim{Epoch: 1}, Results: []*pb.Result{sent}})
	results, err := appendResults(nil, response, ownResultsField)
	if err != nil || len(results) != 1 {
		t.Fatal(results, err)
	}
	return results[0]
}

func asStored(entry storedEntry) (storedEntry, error) { return entry, nil }

func sameEntry(a, b storedEntry) bool {
	sameStats := proto.Equal(a.stats, b.stats)
	a.stats, b.stats = nil, nil
	return sameStats && reflect.DeepEqual(a, b)
}

func TestResultsMatchTheGeneratedCode(t *testing.T) {
	entries := []*pb.Entry{
		{Content: &pb.Entry_Value{Value: []byte{}}, MapKey: []byte{}, ExpiresAtMs: new(int64(0))},
		{Content: &pb.Entry_Value{Value: make([]byte, 300)}, MapKey: []byte("m"), TimestampMs: -3, ExpiresAtMs: new(int64(1 << 50))},
		{Content: &pb.Entry_Int64Value{Int64Value: math.MinInt64}},
		{Content: &pb.Entry_DoubleValue{DoubleValue: -0.5}, Window: &pb.Bounds{StartMs: -10}},
		{Content: &pb.Entry_Stats{Stats: &pb.Stats{Count: 2, Mean: 1.5}}},
	}
	page, _ := resultOf(t, &pb.Result{Body: &pb.Result_Page{Page: &pb.Page{Entries: entries, Count: 7, NextPageToken: []byte("t")}}}).page()
	listed, err := appendEntries(nil, page, asStored)
	if err != nil || len(listed) != len(entries) || page.entries != len(entries) || page.count != 7 || string(page.nextToken) != "t" {
		t.Fatal(page, listed, err)
	}
	for at, entry := range entries {
		got, ok, err := lookUp(resultOf(t, &pb.Result{Body: &pb.Result_Entry{Entry: entry}}), asStored)
		if want := storedOf(entry); !ok || !sameEntry(got, want) || !sameEntry(listed[at], want) {
			t.Errorf("got %+v and %+v (%v), want %+v", got, listed[at], err, want)
		}
	}
	if r := resultOf(t, &pb.Result{}); r.body != 0 {
		t.Errorf("got %+v, want no body", r)
	}
	if r := resultOf(t, &pb.Result{Body: &pb.Result_Outcome{Outcome: pb.Outcome_OUTCOME_LATE}}); r.body != bodyOutcome || r.outcome != pb.Outcome_OUTCOME_LATE {
		t.Errorf("got %+v, want a late write", r)
	}
	if r := resultOf(t, &pb.Result{Body: &pb.Result_Failure{Failure: &pb.Failure{Reason: "FENCED"}}}); r.body != bodyFailure || r.failure().Reason != ErrFenced {
		t.Errorf("got %+v, want a failure", r)
	}
}

func TestACutAnswerIsAnError(t *testing.T) {
	entry := &pb.Entry{Content: &pb.Entry_Value{Value: []byte("value")}}
	response, _ := proto.Marshal(&pb.PipelineResponse{Results: []*pb.Result{{Body: &pb.Result_Entry{Entry: entry}}}})
	for size := 1; size < len(response); size++ {
		if _, err := appendResults(nil, response[:size], sharedResultsField); err == nil {
			t.Errorf("the first %d bytes were accepted", size)
		}
	}
	encoded, _ := proto.Marshal(entry)
	if _, err := readEncoded(encoded[:len(encoded)-1], nil, asStored); !errors.Is(err, ErrInternal) {
		t.Errorf("got the error %v for a cut entry", err)
	}
}
