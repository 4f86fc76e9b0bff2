package ebbstore

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"
)

const (
	// Small enough that the server works on one message while the client fills the next.
	messageOperations = 256
	messageBytes      = 256 << 10
	// A message that is not full waits until at most this many times its operations are unanswered. The server
	// pays for each message, and is busy until then anyway.
	inFlightRatio = 3
	// About what an operation's result takes on the heap, besides its bytes.
	operationOverheadBytes = 128
)

var errUnasked = codeError(codes.Internal, "the server answered an operation that was not sent")

func isFull(operations, bytes int) bool {
	return operations >= messageOperations || bytes >= messageBytes
}

// A stream is what Pipeline and Own share: it gathers operations into messages, sends them over a call, and
// matches the results to them in order.
type stream struct {
	conn *connection
	// header starts each request.
	header []byte
	// wake tells the sender that there is a message to send.
	wake chan struct{}

	mu sync.Mutex
	// messages are unanswered, oldest first. The first sent of them have gone to the call.
	messages []*message
	sent     int
	// sentOperations counts the operations of those.
	sentOperations int
	// filling is the last message, while it takes more operations.
	filling      *message
	pendingBytes int
	call         *call
	// refusal is set once no more operations are taken.
	refusal *Error
	// lastFailure is what ended the transaction, if there is one.
	lastFailure *Error
}

func newStream(conn *connection, header []byte) *stream {
	return &stream{conn: conn, header: header, wake: make(chan struct{}, 1)}
}

// enqueue waits for room and takes the operations. It calls onMessage, under the lock, if that began a message.
func (s *stream) enqueue(ctx context.Context, g *group, onMessage func()) ticket {
	if err := g.fault(ctx); err != nil {
		return g.refuse(err)
	}
	s.mu.Lock()
	for s.refusal == nil && s.pendingBytes > s.conn.MaxPendingBytes {
		oldest := s.messages[0]
		s.mu.Unlock()
		if err := await(ctx, oldest.done); err != nil {
			return g.refuse(err)
		}
		s.mu.Lock()
	}
	defer s.mu.Unlock()
	if s.refusal != nil {
		return g.refuse(s.refusal)
	}
	if s.filling == nil {
		s.beginMessage()
		onMessage()
	}
	m, weight := s.filling, len(g.encoded)+g.count*operationOverheadBytes
	m.weight += weight
	s.pendingBytes += weight
	t := m.add(g)
	if isFull(m.count, len(m.request)) {
		s.filling = nil
		s.wakeSender()
	} else if s.isWorthSending(m.count) && !s.isWorthSending(m.count-g.count) {
		s.wakeSender()
	}
	return t
}

func (s *stream) beginMessage() {
	m := newMessage(s.header)
	m.deadline = time.Now().Add(s.conn.Timeout)
	m.timer = time.AfterFunc(s.conn.Timeout, func() { s.expire(m) })
	s.filling, s.messages = m, append(s.messages, m)
}

func (s *stream) isWorthSending(operations int) bool {
	return operations > 0 && operations*inFlightRatio >= s.sentOperations
}

func (s *stream) wakeSender() { signal(s.wake) }

// signal leaves a token in a channel with room for one, unless one is there.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// expire gives up on a message, and on the call that has left it unanswered.
func (s *stream) expire(m *message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := slices.Index(s.messages, m)
	if at < 0 {
		return
	}
	if s.call != nil {
		s.call.cancel(interruption{s.conn.overdue()})
	}
	if at >= s.sent {
		s.finish(at, at+1, s.conn.overdue(), false)
	}
}

// finish hands messages[from:to] back to those who wait for them. The lock is held.
func (s *stream) finish(from, to int, err *Error, mayHaveRun bool) {
	for at, m := range s.messages[from:to] {
		if from+at < s.sent {
			s.sentOperations -= m.count
		}
		if m == s.filling {
			s.filling = nil
		}
		s.pendingBytes -= m.weight
		m.timer.Stop()
		m.finish(err, mayHaveRun)
	}
	s.messages = slices.Delete(s.messages, from, to)
	s.sent -= max(0, min(to, s.sent)-from)
	if s.filling != nil && s.isWorthSending(s.filling.count) {
		s.wakeSender()
	}
}

// flush waits until every operation that was taken so far has its answer.
func (s *stream) flush(ctx context.Context) *Error {
	s.mu.Lock()
	messages := slices.Clone(s.messages)
	s.mu.Unlock()
	for _, m := range messages {
		if err := await(ctx, m.done); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) isOver() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refusal != nil
}

func (s *stream) refuseMore(refusal *Error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refusal == nil {
		s.refusal = refusal
	}
}

// serve runs the call to its end, and gives its error. It ends the call in good order when it has nothing to
// wait for at a signal from leave. The caller must then settle the messages that are left.
func (s *stream) serve(c *call, resultsField protowire.Number, leave <-chan time.Time) *Error {
	s.mu.Lock()
	s.call = c
	s.mu.Unlock()
	var sender sync.WaitGroup
	sender.Go(func() { s.sendAll(c, leave) })
	defer func() {
		c.cancel(nil)
		sender.Wait()
		s.mu.Lock()
		s.call = nil
		s.mu.Unlock()
	}()
	var results []result
	for {
		var response []byte
		ok, err := c.receive(&response)
		if !ok {
			return err
		}
		if results, err = appendResults(results[:0], response, resultsField); err != nil {
			return err
		}
		if err := s.deliver(results); err != nil {
			return err
		}
		clear(results)
	}
}

func (s *stream) sendAll(c *call, leave <-chan time.Time) {
	for c.ctx.Err() == nil {
		if request := s.nextRequest(c); request != nil {
			if !c.send(request) {
				return
			}
			continue
		}
		select {
		case <-s.wake:
		case <-c.ctx.Done():
		case <-leave:
			s.mu.Lock()
			idle := len(s.messages) == 0
			s.mu.Unlock()
			if idle {
				c.CloseSend()
				return
			}
		}
	}
}

// nextRequest takes the oldest message that is unsent. It lets a short one grow for as long as other goroutines
// are adding to it, which costs a lone caller no wait.
func (s *stream) nextRequest(c *call) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	for seen := 0; s.sent < len(s.messages) && c.ctx.Err() == nil; {
		m := s.messages[s.sent]
		if m == s.filling && !s.isWorthSending(m.count) {
			break
		}
		if m == s.filling && m.count > seen {
			seen = m.count
			s.mu.Unlock()
			runtime.Gosched()
			s.mu.Lock()
			continue
		}
		if m == s.filling {
			s.filling = nil
		}
		s.sent++
		s.sentOperations += m.count
		return m.request
	}
	return nil
}

func (s *stream) deliver(results []result) *Error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(results) > 0 {
		if s.sent == 0 {
			return errUnasked
		}
		m := s.messages[0]
		taken := min(len(results), m.count-len(m.results))
		for at, result := range results[:taken] {
			if result.body == bodyFailure {
				s.noteFailure(m, len(m.results)+at, result.failure())
			}
		}
		m.results, results = append(m.results, results[:taken]...), results[taken:]
		if len(m.results) == m.count {
			s.finish(0, 1, nil, false)
		}
	}
	return nil
}

// noteFailure gives what follows a failure in a transaction its cause, which says more than TRANSACTION_FAILED.
func (s *stream) noteFailure(m *message, index int, failure *Error) {
	if failure.Reason != ErrTransactionFailed {
		s.lastFailure = failure
		return
	}
	if m.causes == nil {
		m.causes = map[int]*Error{}
	}
	m.causes[index] = s.lastFailure
}
