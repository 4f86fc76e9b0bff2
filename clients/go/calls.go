package ebbstore

import (
	"cmp"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// The field numbers in this file are those of job_service.proto.

const (
	carriedField   = 3
	callsField     = 4
	emissionsField = 6
	releasedField  = 12
	outboxField    = 13
)

// A task is a Call of the contract, with its record.
type task struct {
	invocation
	id        uint64
	isChained bool
	// isKept says that the record may get another call, and isLate that it goes to OnLate.
	isKept, isLate bool
	// A task has a timer or an expiry, an encoded window in a namespace, a record that has waited in the store, or
	// the record at index in batch.
	event     *Event
	window    []byte
	namespace string
	waited    *pb.WaitedRecord
	batch     *recordBatch
	index     int
	rejection *pb.Rejection
}

// A callList decodes a response's calls one chain at a time, into memory that the runner uses again.
type callList struct {
	run            *run
	calls, carried wireReader
	// next is the first call that is not taken, if hasNext. listed and echoed are its states.
	next           task
	hasNext        bool
	listed, echoed []uint64
	// released holds the numbers of the records that are not needed once all these calls are taken.
	released []uint64
}

// split hands a response's results to their handlers, names its outputs, and gives its calls and its other fields.
func (r *run) split(response []byte) (*callList, *pb.RunResponse, *Error) {
	var rare []byte
	list := &callList{run: r, calls: wireReader{rest: response}, carried: wireReader{rest: response}}
	fields := wireReader{rest: response}
	for rest := response; fields.next(); rest = fields.rest {
		var err *Error
		switch fields.field {
		case carriedField, callsField:
		case ownResultsField:
			err = r.outbox.answer(fields.bytes)
		case emissionsField:
			err = r.nameOutputs(fields.bytes)
		case releasedField:
			list.released = fields.appendVarints(list.released)
		case outboxField:
			r.unpublished = append(r.unpublished, fields.bytes)
		default:
			rare = append(rare, rest[:len(rest)-len(fields.rest)]...)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	others := &pb.RunResponse{}
	if err := proto.Unmarshal(rare, others); err != nil || fields.err != nil {
		return nil, nil, cmp.Or(fields.err, malformed(err))
	}
	return list, others, list.advance()
}

// takeChain gives the runner the next chain, with its carried states.
func (l *callList) takeChain(r *runner) (err *Error) {
	states := l.run.worker.states
	r.chain, r.carried = r.chain[:0], slices.Grow(r.carried[:0], len(l.listed))[:len(l.listed)]
	for at, index := range l.listed {
		if index >= uint64(len(states)) || !l.carried.seek(carriedField) {
			return malformed(errors.New("a call lists a state that is not carried"))
		}
		s := &r.carried[at]
		s.name, s.isEchoed, s.isOwn = states[index], slices.Contains(l.echoed, index), false
		if s.entry, err = readResult(l.carried.bytes); err != nil {
			return err
		}
	}
	for err == nil && l.hasNext && (l.next.isChained || len(r.chain) == 0) {
		r.chain = append(r.chain, l.next)
		err = l.advance()
	}
	return err
}

func (l *callList) advance() *Error {
	if l.hasNext = l.calls.seek(callsField); !l.hasNext {
		return nil
	}
	l.next, l.listed, l.echoed = task{invocation: invocation{timeMs: noTime, watermarkMs: noTime}}, l.listed[:0], l.echoed[:0]
	var record uint64
	var err error
	t, fields := &l.next, wireReader{rest: l.calls.bytes}
	for err == nil && fields.next() {
		switch fields.field {
		case 1:
			t.id = fields.number
		case 2:
			t.isChained = fields.number != 0
		case 3:
			record = fields.number
		case 4:
			err = t.readEvent(fields.bytes)
		case 5:
			t.timeMs = int64(fields.number)
		case 6:
			t.watermarkMs = int64(fields.number)
		case 7:
			t.rejection = &pb.Rejection{}
			err = proto.Unmarshal(fields.bytes, t.rejection)
		case 8:
			l.listed = fields.appendVarints(l.listed)
		case 9:
			l.echoed = fields.appendVarints(l.echoed)
		case 10:
			t.waited = &pb.WaitedRecord{}
			err = proto.Unmarshal(fields.bytes, t.waited)
		case 11:
			t.isKept = fields.number != 0
		case 12:
			t.isLate = fields.number != 0
		}
	}
	if err != nil || fields.err != nil {
		return cmp.Or(fields.err, malformed(err))
	}
	if t.waited != nil && t.rejection == nil {
		t.key, t.hasKey = string(t.waited.Key), true
	}
	if t.event != nil || t.window != nil || t.waited != nil {
		return nil
	}
	return l.run.records.attach(t, record)
}

// readEvent leaves a window encoded, since a job may close one for every few records.
func (t *task) readEvent(encoded []byte) error {
	fields := wireReader{rest: encoded}
	for t.hasKey = true; fields.next(); {
		switch fields.field {
		case 2:
			t.key = string(fields.bytes)
		case 3:
			t.namespace = string(fields.bytes)
		case 6:
			t.window = fields.bytes
		}
	}
	if t.window != nil && fields.err == nil {
		return nil
	}
	var event pb.Event
	err := proto.Unmarshal(encoded, &event)
	t.event = new(eventOf(&event))
	return err
}
