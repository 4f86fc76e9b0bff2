package ebbstore

import (
	"context"
	"math"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// The field numbers in this file are those of operation.proto. wire_test.go checks them against the generated code.

const (
	// The server ends a stream at a request over 16 MiB, which would fail an operation's neighbours too.
	maxOperationBytes = 15 << 20
	// Execute, Pipeline and Own requests, and a worker's reports, all have their operations in this field.
	operationsField = 2
)

// An action is the field of Operation that says what it does.
type action protowire.Number

const (
	actionGet action = 7 + iota
	actionPut
	actionAdd
	actionAppend
	actionRange
	actionReplace
	actionRemove
	actionClear
	actionExpect
	actionSetTimer
	actionDeleteTimer
	actionPollEvents
	actionAckEvents
	actionAdvanceWatermark
	actionSetClock
	actionSetPosition
	actionCommit
	actionRollback
	actionEraseKey
	_ // The field declared.
	actionTouch
)

func (a action) isWrite() bool {
	switch a {
	case actionGet, actionRange, actionExpect, actionPollEvents, actionRollback:
		return false
	}
	return true
}

// A stateAddress has the fields that each operation on one state repeats, encoded once.
type stateAddress struct {
	name string
	// declared makes the server refuse an operation if the state is now stored in another form.
	declared            *pb.StateDescriptor
	plain, withDeclared []byte
	err                 *Error
}

func addressOf(descriptor *pb.StateDescriptor) *stateAddress {
	declared := &pb.StateDescriptor{Kind: descriptor.Kind, Window: descriptor.Window, Codec: descriptor.Codec, MapKeyCodec: descriptor.MapKeyCodec}
	a := &stateAddress{name: descriptor.Name, declared: declared}
	var err error
	if a.withDeclared, err = proto.Marshal(&pb.Operation{State: a.name, Declared: declared}); err == nil {
		a.plain, err = proto.Marshal(&pb.Operation{State: a.name})
	}
	if err != nil {
		a.err = invalid(ErrInvalidOperation, "%v", err)
	}
	return a
}

// A group is one or more operations with the same action, state and options, which start together.
// It encodes them as a request holds them, before any lock is taken.
type group struct {
	wireWriter
	// field is where the request holds its operations.
	field  protowire.Number
	action action
	count  int
	state  string
	// given holds the options, and value is that of the last put. A worker keeps carried state up to date by them.
	given optionKind
	value []byte
	// common has the fields that the operations share.
	common wireWriter
	// err says why the operations cannot be sent. It fails the batch or the transaction around them.
	err *Error
	// The operation being written, and its action.
	openOperation, openAction nested
}

var groups = sync.Pool{New: func() any { return new(group) }}

// newGroup gives an empty group. Pass it to submit in the end.
func newGroup(a action, err *Error) *group {
	g := groups.Get().(*group)
	g.encoded, g.common.encoded = g.encoded[:0], g.common.encoded[:0]
	g.field, g.action, g.count, g.state, g.given, g.err = operationsField, a, 0, "", 0, err
	return g
}

// newGroup gives an empty group of operations on the state, for q.
func (s *stateAddress) newGroup(q Queue, a action, set *settings) *group {
	if _, isReadOnly := q.(*ReadOnlyStore); isReadOnly {
		set.given |= optionPeek
	}
	return s.groupOf(q.hasClaimed(s), a, set)
}

func (s *stateAddress) groupOf(isClaimed bool, a action, set *settings) *group {
	set.fail(s.err)
	g := newGroup(a, set.err)
	g.state, g.given = s.name, set.given
	if set.namespace == "" {
		g.given &^= optionNamespace
	}
	if isClaimed {
		g.common.encoded = append(g.common.encoded, s.plain...)
	} else {
		g.common.encoded = append(g.common.encoded, s.withDeclared...)
	}
	g.common.text(3, set.namespace)
	if set.has(optionAt) {
		g.common.varint(4, uint64(set.eventTimeMs))
	}
	if set.has(optionTTL) {
		g.common.varint(5, uint64(set.ttlMs))
	}
	g.common.flag(6, set.has(optionPeek))
	return g
}

// submit starts the operations, and recycles the group.
func (g *group) submit(ctx context.Context, q Queue) ticket {
	t := q.start(ctx, g)
	g.value = nil
	groups.Put(g)
	return t
}

// fault says why the operations cannot start now, if they cannot.
func (g *group) fault(ctx context.Context) *Error {
	if g.err == nil && ctx.Err() != nil {
		return contextError(ctx)
	}
	return g.err
}

// begin opens an operation. The fields of its action follow, and then end. Giving the size of a value
// among them saves moving it.
func (g *group) begin(key string, valueBytes int) {
	g.openOperation = g.open(g.field, valueBytes)
	g.encoded = append(g.encoded, g.common.encoded...)
	g.text(2, key)
	g.openAction = g.open(protowire.Number(g.action), valueBytes)
}

func (g *group) end() *group {
	g.close(g.openAction)
	if size := len(g.encoded) - g.openOperation.content; size > maxOperationBytes && g.err == nil {
		g.err = invalid(ErrTooLarge, "the operation takes %d bytes, and the limit is %d", size, maxOperationBytes)
	}
	g.close(g.openOperation)
	g.count++
	return g
}

// Each method below adds one operation.

// bare serves the actions that have no fields.
func (g *group) bare(key string) *group {
	g.begin(key, 0)
	return g.end()
}

// generated serves the actions that are too rare to gain from being encoded by hand.
func (g *group) generated(action proto.Message) *group {
	g.begin("", 0)
	if encoded, err := (proto.MarshalOptions{}).MarshalAppend(g.encoded, action); err == nil {
		g.encoded = encoded
	} else if g.err == nil {
		g.err = invalid(ErrInvalidOperation, "%v", err)
	}
	return g.end()
}

// entry serves Get, Remove, Touch and Expect. Only Expect has a value.
func (g *group) entry(key string, mapKey, value []byte) *group {
	g.begin(key, 0)
	g.bytes(1, mapKey)
	g.bytes(2, value)
	return g.end()
}

func (g *group) put(key string, mapKey, value []byte, set *settings) *group {
	g.value = value
	g.begin(key, len(value))
	g.bytes(1, value)
	g.bytes(2, mapKey)
	g.flag(3, set.has(optionIfAbsent))
	g.flag(4, set.has(optionIfNewer))
	return g.end()
}

func (g *group) addInt64(key string, mapKey []byte, term int64) *group {
	g.begin(key, 0)
	g.varint(1, protowire.EncodeZigZag(term))
	g.bytes(3, mapKey)
	return g.end()
}

func (g *group) addDouble(key string, mapKey []byte, term float64) *group {
	g.begin(key, 0)
	g.fixed64(2, math.Float64bits(term))
	g.bytes(3, mapKey)
	return g.end()
}

// elements serves Append and Replace.
func (g *group) elements(key string, values [][]byte) *group {
	g.begin(key, 0)
	for _, value := range values {
		g.bytes(1, value)
	}
	return g.end()
}

func (g *group) page(key string, request *pb.Range) *group {
	g.begin(key, 0)
	g.bytes(1, request.FromMapKey)
	g.bytes(2, request.ToMapKey)
	g.flag(3, request.Reverse)
	if request.Limit > 0 {
		g.varint(4, uint64(request.Limit))
	}
	g.bytes(5, request.PageToken)
	g.flag(6, request.CountOnly)
	if request.FromTimeMs != nil {
		g.varint(7, uint64(*request.FromTimeMs))
	}
	if request.ToTimeMs != nil {
		g.varint(8, uint64(*request.ToTimeMs))
	}
	return g.end()
}

// timerGroup serves SetTimer and DeleteTimer.
func timerGroup(a action, timer Timer) *group {
	ms, err := timeMs(timer.Time)
	g := newGroup(a, err)
	g.common.text(3, timer.Namespace)
	g.begin(timer.Key, 0)
	g.varint(1, uint64(toContract[pb.TimeDomain](timer.Domain)))
	g.varint(2, uint64(ms))
	return g.end()
}
