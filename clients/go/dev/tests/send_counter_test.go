package tests

import (
	"context"
	"runtime"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/stats"
)

// A sendCounter lets a test wait until an operation has left the client.
type sendCounter struct{ messages atomic.Int64 }

func (c *sendCounter) options() []grpc.DialOption { return []grpc.DialOption{grpc.WithStatsHandler(c)} }

func (c *sendCounter) await(start func()) {
	before := c.messages.Load()
	for start(); c.messages.Load() == before; {
		runtime.Gosched()
	}
}

func (c *sendCounter) HandleRPC(_ context.Context, event stats.RPCStats) {
	if _, ok := event.(*stats.OutPayload); ok {
		c.messages.Add(1)
	}
}

func (*sendCounter) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context   { return ctx }
func (*sendCounter) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (*sendCounter) HandleConn(context.Context, stats.ConnStats)                       {}
