package ebbstore

import "context"

// A Store is a store that anyone may write to. Its operations run in the order in which they were started. Each
// succeeds or fails alone, and is on disk when it is answered.
type Store struct {
	session
	pipeline *pipeline
	created  bool
}

// Created says whether opening the store created it.
func (s *Store) Created() bool { return s.created }

// Flush waits until every operation that was started so far has its answer. It then reports, once, the writes that
// failed or were late and that nobody has waited for. The error matches each of their reasons.
func (s *Store) Flush(ctx context.Context) error {
	if err := s.pipeline.flush(ctx); err != nil {
		return err
	}
	return s.pipeline.unwaited.report("")
}

// Batch runs the operations that build starts, all or nothing, after those started on the store before. Their
// results are there once Batch has returned. If build fails, nothing is sent. [ErrLate] means that the batch is
// committed, and that its results say which writes were late.
func (s *Store) Batch(ctx context.Context, build func(*Batch) error) error {
	batch := newBatch(s.pipeline, s.guard)
	if err := batch.run(ctx, build); err != nil {
		return err
	}
	return batch.late.report("the batch is committed, but ")
}
