package ebbstore

import (
	"sync"

	"google.golang.org/grpc"
)

// The server's HTTP/2 library closes a connection on which 1,000 calls were cancelled or timed out. A connection
// that never carries that many calls cannot get there.
const callsPerChannel = 500

// A channelPool has the gRPC channels for long-lived calls. Each channel is a connection of its own.
type channelPool struct {
	dial func() (*grpc.ClientConn, error)

	mu sync.Mutex
	// current takes new calls, and has been given started of them.
	current *grpc.ClientConn
	started int
	// running counts the calls on each open channel. It is nil once the pool is closed.
	running map[*grpc.ClientConn]int
}

func newChannelPool(dial func() (*grpc.ClientConn, error)) *channelPool {
	return &channelPool{dial: dial, running: map[*grpc.ClientConn]int{}}
}

// acquire gives the channel for one call. Release it when the call has ended.
func (p *channelPool) acquire() (*grpc.ClientConn, *Error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running == nil {
		return nil, errClientClosed
	}
	if p.current == nil {
		channel, err := p.dial()
		if err != nil {
			return nil, invalid(ErrInvalidOperation, "%v", err)
		}
		p.current, p.started = channel, 0
	}
	channel := p.current
	p.running[channel]++
	if p.started++; p.started == callsPerChannel {
		p.current = nil
	}
	return channel, nil
}

func (p *channelPool) release(channel *grpc.ClientConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running == nil {
		return
	}
	if p.running[channel]--; p.running[channel] == 0 && channel != p.current {
		delete(p.running, channel)
		// Closing can wait for a server that does not read.
		go channel.Close()
	}
}

func (p *channelPool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for channel := range p.running {
		channel.Close()
	}
	p.running = nil
}
