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
	carriedField = 3
	callsField   = 4
)

// A task is a Call of the contract, with its record.
type task struct {
	invocation
	id        uint64
	isChained bool
	// A task has either an event, or the record at index in batch.
	event     *Event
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
}

// split hands a response's results to their handlers, and gives its calls and its other fields.
func (r *run) split(response []byte) (*callList, *pb.RunResponse, *Error) {
	var rare []byte
	fields := wireReader{rest: response}
	for rest := response; fields.next(); rest = fields.rest {
		if fields.field == ownResultsField {
			if err := r.outbox.answer(fields.bytes); err != nil {
				return nil, nil, err
			}
		} else if fields.field != carriedField && fields.field != callsField {
			rare = append(rare, rest[:len(rest)-len(fields.rest)]...)
		}
	}
	others := &pb.RunResponse{}
	if err := proto.Unmarshal(rare, others); err != nil || fields.err != nil {
		return nil, nil, cmp.Or(fields.err, malformed(err))
	}
	list := &callList{run: r, calls: wireReader{rest: response}, carried: wireReader{rest: response}}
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
			var event pb.Event
			err = proto.Unmarshal(fields.bytes, &event)
			t.event, t.key, t.hasKey = new(eventOf(&event)), string(event.Key), true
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
		}
	}
	if err != nil || fields.err != nil {
		return cmp.Or(fields.err, malformed(err))
	}
	if t.event != nil {
		return nil
	}
	return l.run.records.attach(t, record)
}
