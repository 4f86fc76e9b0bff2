package ebbstore

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/grpc/codes"
)

const (
	idleCheckInterval = time.Second
	reconnectPause    = 20 * time.Millisecond
)

// A pipeline carries a shared store's operations. Its call and its goroutines last only while it is in use.
type pipeline struct {
	*stream
	running  bool
	unwaited unwaited
}

func (p *pipeline) hasClaimed(*stateAddress) bool { return false }

func (p *pipeline) start(ctx context.Context, g *group) ticket {
	return p.enqueue(ctx, g, func() {
		if !p.running {
			p.running = true
			go p.run()
		}
	})
}

// An asyncPipeline also follows its writes, since nobody may wait for them.
type asyncPipeline struct{ *pipeline }

func (p asyncPipeline) start(ctx context.Context, g *group) ticket {
	return p.unwaited.track(p.pipeline.start(ctx, g), g)
}

func (p *pipeline) run() {
	for {
		call, err := p.conn.start(p.conn.lifetime, "StateService/Pipeline")
		if call != nil {
			err = p.serve(call, sharedResultsField, time.Tick(idleCheckInterval))
		}
		if !p.settle(call != nil, err) {
			return
		}
		if err != nil {
			time.Sleep(reconnectPause)
		}
	}
}

// settle deals with what a call left unanswered, and says whether anything waits for another call.
func (p *pipeline) settle(connected bool, err *Error) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	err = cmp.Or(err, codeError(codes.Unavailable, "the server ended the stream"))
	switch {
	case !connected:
		p.finish(0, len(p.messages), err, false)
	case err.Reason == ErrShuttingDown:
		// A server that shuts down in good order has answered all that it ran.
		for _, m := range p.messages[:p.sent] {
			m.dropAnswered(p.header)
			m.timer.Reset(time.Until(m.deadline))
		}
		p.sent, p.sentOperations = 0, 0
	default:
		turnedAway := err.Code == codes.Unauthenticated || err.Code == codes.Unimplemented
		p.finish(0, p.sent, err, !turnedAway)
	}
	p.running = len(p.messages) > 0
	return p.running
}
