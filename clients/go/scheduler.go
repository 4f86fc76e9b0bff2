package ebbstore

import (
	"sync"
	"time"
)

// How long a chain waits for a goroutine, or a report for company.
const gatherDelay = time.Millisecond

// A scheduler runs chains on as few goroutines as will do. One goroutine takes chain after chain, so quick handlers
// cause no switches. Once the queue has lasted for gatherDelay, or a handler waits for the server, each goroutine
// that takes a chain wakes one more. That one gets a core as soon as a handler blocks, so all chains are soon running.
// The server bounds their number.
type scheduler struct {
	run   *run
	stall *time.Timer

	mu    sync.Mutex
	wake  sync.Cond
	queue []*callList
	// busy counts the goroutines that have a chain and do not wait for the server.
	busy, parked int
	// isWaking says that a goroutine is on its way to the queue.
	isWaking, isStalled bool
}

func (s *scheduler) init(r *run) {
	s.run, s.wake.L = r, &s.mu
	s.stall = time.AfterFunc(Forever, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.spread()
	})
}

// close ends the parked goroutines. Call it once the run's context has ended.
func (s *scheduler) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stall.Stop()
	s.queue = nil
	s.wake.Broadcast()
}

func (s *scheduler) add(calls *callList) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !calls.hasNext {
		// A call that is still queued finds its record only when it is taken, so a release waits behind it.
		if last := len(s.queue) - 1; last >= 0 {
			s.queue[last].released = append(s.queue[last].released, calls.released...)
		} else {
			s.run.records.release(calls.released)
		}
		return
	}
	if len(s.queue) == 0 {
		s.stall.Reset(gatherDelay)
	}
	s.queue = append(s.queue, calls)
	s.wakeOne()
}

// The lock is held in wakeOne, spread and rest.

func (s *scheduler) wakeOne() {
	if s.isWaking {
		return
	}
	if s.isWaking = true; s.parked > 0 {
		s.parked--
		s.wake.Signal()
	} else {
		go s.work()
	}
}

func (s *scheduler) spread() {
	if s.isStalled = len(s.queue) > 0; s.isStalled {
		s.wakeOne()
	}
}

// rest sends the reports if no more can come for now.
func (s *scheduler) rest() {
	if s.busy--; s.busy == 0 && len(s.queue) == 0 {
		s.run.outbox.flush()
	}
}

func (s *scheduler) work() {
	r := &runner{Context: s.run.ctx, run: s.run}
	s.mu.Lock()
	for s.isWaking = false; s.run.ctx.Err() == nil; {
		if len(s.queue) == 0 {
			s.parked++
			s.wake.Wait()
			s.isWaking = false
			continue
		}
		if err := s.queue[0].takeChain(r); err != nil {
			s.run.cancel(interruption{err})
		}
		if !s.queue[0].hasNext {
			s.run.records.release(s.queue[0].released)
			s.queue[0], s.queue = nil, s.queue[1:]
		}
		if len(s.queue) == 0 {
			s.stall.Stop()
		}
		if s.busy++; s.isStalled {
			s.spread()
		}
		s.mu.Unlock()
		r.runChain()
		s.mu.Lock()
		s.rest()
	}
	s.mu.Unlock()
}

// await lets other chains run while a handler waits for the server.
func (s *scheduler) await(answered <-chan struct{}) *Error {
	s.mu.Lock()
	s.spread()
	s.rest()
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.busy++
	}()
	return await(s.run.ctx, answered)
}
