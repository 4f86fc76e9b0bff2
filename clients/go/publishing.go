package ebbstore

import (
	"errors"
	"unicode/utf8"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// A publication is what the server wants stored together: encoded OutboxBatches and their marker.
type publication struct {
	batches [][]byte
	marker  string
}

// A sinkOutage is the cause of a run's end if its transactional sink has failed in a way that may pass.
type sinkOutage struct{ error }

// intoOutbox gives the sink that encodes a delivery's outputs, and sends them to the server in batches.
func intoOutbox[O any](sink TransactionalSink[O]) func(*run, []Output[any]) error {
	return func(r *run, outputs []Output[any]) error {
		var batch wireWriter
		for _, output := range outputs {
			m, err := sink.Encode(r.ctx, typed[O](output))
			if errors.Is(err, ErrSkip) {
				continue
			}
			m.ID = output.ID
			size := m.Size()
			if err == nil {
				err = m.check(size)
			}
			if err != nil {
				return err
			}
			if len(batch.encoded)+size > requestBytes {
				r.outbox.sendBatch(batch.encoded)
				batch.encoded = batch.encoded[:0]
			}
			batch.outboxMessage(&m, size)
		}
		r.outbox.sendBatch(batch.encoded)
		return nil
	}
}

// publishAll opens the transactional sink, starts the run with its marker, and publishes until the run ends.
func (r *run) publishAll(start func(marker string)) error {
	publisher, marker, err := r.worker.openPublisher(r.ctx, r.worker.request.Claim.Store)
	if err != nil {
		return err
	}
	defer publisher.Close()
	if !utf8.ValidString(marker) {
		return invalid(ErrInvalidOperation, "the sink gave the marker %q, which no server has made", marker)
	}
	start(marker)
	for {
		select {
		case <-r.ctx.Done():
			return nil
		case p := <-r.publications:
			messages, malformed := readOutbox(p.batches)
			if malformed != nil {
				return malformed
			}
			if err := publisher.Publish(r.ctx, messages, p.marker); err != nil {
				return err
			}
			r.outbox.send(&pb.RunRequest{Published: true})
		}
	}
}

// failPublishing ends the run, and for good unless the error may pass.
func (r *run) failPublishing(err error) {
	if errors.Is(err, ErrSinkUnavailable) {
		r.cancel(sinkOutage{err})
	}
	r.fail(err)
}
