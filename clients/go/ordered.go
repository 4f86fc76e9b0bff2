package ebbstore

import (
	"errors"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

const maxPayloadBytes = 3_000_000

func (in *Input[Raw, T, O]) isOrdered() bool {
	return in.Ordered.Encode != nil || in.Ordered.Decode != nil
}

// setPayload encodes the record at an index of the message, so that it can wait in the store.
func (in *Input[Raw, T, O]) setPayload(header *pb.Records, at int, value T) error {
	payload, err := in.Ordered.encode(value)
	switch {
	case err != nil:
		return errors.New(err.Message)
	case len(payload) > maxPayloadBytes:
		header.Oversized = append(header.Oversized, uint32(at))
	default:
		header.Payloads[at] = payload
	}
	return nil
}

// handleWaited calls the handler of a record that has come back from the store.
func (in *Input[Raw, T, O]) handleWaited(job *Job[O], c Context[O], t *task) error {
	value, err := in.Ordered.decode(t.waited.Payload)
	switch {
	case err != nil:
		return err
	case t.rejection != nil:
		return job.OnRejected(c, Rejection{t.rejection.Reason, t.rejection.Message, in.Name, Record[any]{t.waited.Offset, value}})
	}
	return in.handle(c, t, value)
}
