package ebbstore

import (
	"cmp"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// The field numbers in this file are those of job_service.proto.

// A callReader decodes responses. It reads the fields that come with each record by hand, as [wireReader] does.
type callReader struct {
	// These keep their capacity from one response to the next.
	calls, carried [][]byte
	others         []byte
}

// read hands a response's results to their handlers, and gives its calls and its other fields.
func (d *callReader) read(r *run, response []byte) ([]invocation, *pb.RunResponse, *Error) {
	d.calls, d.carried, d.others = d.calls[:0], d.carried[:0], d.others[:0]
	fields := wireReader{rest: response}
	for rest := response; fields.next(); rest = fields.rest {
		switch fields.field {
		case ownResultsField:
			answer, err := readResult(fields.bytes)
			if err == nil {
				err = r.outbox.answer(answer)
			}
			if err != nil {
				return nil, nil, err
			}
		case 3:
			d.carried = append(d.carried, fields.bytes)
		case 4:
			d.calls = append(d.calls, fields.bytes)
		default:
			d.others = append(d.others, rest[:len(rest)-len(fields.rest)]...)
		}
	}
	others := &pb.RunResponse{}
	if err := proto.Unmarshal(d.others, others); err != nil || fields.err != nil {
		return nil, nil, cmp.Or(fields.err, malformed(err))
	}

	calls, carried := make([]invocation, len(d.calls)), make([]carriedState, 0, len(d.carried))
	r.records.mu.Lock()
	defer r.records.mu.Unlock()
	for at, encoded := range d.calls {
		var err *Error
		if carried, err = d.readCall(r, &calls[at], encoded, carried); err != nil {
			return nil, nil, err
		}
	}
	return calls, others, nil
}

// readCall fills in c, and appends its states to carried.
func (d *callReader) readCall(r *run, c *invocation, encoded []byte, carried []carriedState) ([]carriedState, *Error) {
	var number uint64
	listed, echoed := make([]uint64, 0, 8), make([]uint64, 0, 8)
	var err error
	c.timeMs, c.watermarkMs = noTime, noTime
	fields := wireReader{rest: encoded}
	for err == nil && fields.next() {
		switch fields.field {
		case 1:
			c.id = fields.number
		case 2:
			c.isChained = fields.number != 0
		case 3:
			number = fields.number
		case 4:
			var event pb.Event
			err = proto.Unmarshal(fields.bytes, &event)
			c.event, c.key, c.hasKey = new(eventOf(&event)), string(event.Key), true
		case 5:
			c.timeMs = int64(fields.number)
		case 6:
			c.watermarkMs = int64(fields.number)
		case 7:
			c.rejection = &pb.Rejection{}
			err = proto.Unmarshal(fields.bytes, c.rejection)
		case 8:
			listed = fields.appendVarints(listed)
		case 9:
			echoed = fields.appendVarints(echoed)
		}
	}
	if err != nil || fields.err != nil {
		return nil, cmp.Or(fields.err, malformed(err))
	}

	first, states := len(carried), r.worker.states
	for _, index := range listed {
		if index >= uint64(len(states)) || len(carried) == len(d.carried) {
			return nil, malformed(errors.New("a call lists a state that is not carried"))
		}
		entry, err := readResult(d.carried[len(carried)])
		if err != nil {
			return nil, err
		}
		carried = append(carried, carriedState{name: states[index], entry: entry, isEchoed: slices.Contains(echoed, index)})
	}
	if c.carried = carried[first:]; c.event != nil {
		return carried, nil
	}
	return carried, r.records.attach(c, number)
}
