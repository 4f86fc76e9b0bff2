package tests

import (
	"context"
	"path"
	"sync"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	ebbstore "ebbstore.example/client"
)

// A connectionLog counts the calls on each TCP connection.
type connectionLog struct {
	mu    sync.Mutex
	calls map[string]int
	// withStreams has the connection of each Own and Pipeline.
	withStreams []string
}

func (l *connectionLog) intercept(ctx context.Context, desc *grpc.StreamDesc, channel *grpc.ClientConn, method string, start grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	stream, err := start(ctx, desc, channel, method, options...)
	if err != nil {
		return nil, err
	}
	ends, _ := peer.FromContext(stream.Context())
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls[ends.LocalAddr.String()]++
	if name := path.Base(method); name == "Own" || name == "Pipeline" {
		l.withStreams = append(l.withStreams, ends.LocalAddr.String())
	}
	return stream, nil
}

func (l *connectionLog) mostCallsBesideAStream() (most int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, connection := range l.withStreams {
		most = max(most, l.calls[connection])
	}
	return most
}

// The server closes a connection on which 1,000 calls were given up.
func TestCallsThatTimeOutTakeNoStreamWithThem(t *testing.T) {
	server := ownServer(t, "--listen", "127.0.0.1:0")
	for name, call := range map[string]func(context.Context, *ebbstore.Client, *ebbstore.Store){
		"unary":  func(ctx context.Context, _ *ebbstore.Client, store *ebbstore.Store) { store.Positions(ctx) },
		"claims": func(ctx context.Context, client *ebbstore.Client, _ *ebbstore.Store) { client.Own(ctx, "bad name!") },
		"watches": func(ctx context.Context, _ *ebbstore.Client, store *ebbstore.Store) {
			for range store.WatchEvents(ctx) {
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			connections, config := &connectionLog{calls: map[string]int{}}, patient
			config.DialOptions = []grpc.DialOption{grpc.WithStreamInterceptor(connections.intercept)}
			ctx, client := t.Context(), connect(t, server.Addresses[1], config)
			store, owner := must(client.Open(ctx, name, totals)).in(t), own(t, client)
			found(totals.Key("k").Add(ctx, owner, 1)).is(t, 1)

			server.Signal(syscall.SIGSTOP)
			add := totals.Key("k").AddAsync(ctx, store, 1)
			var calls sync.WaitGroup
			for range 1500 {
				calls.Go(func() {
					brief, cancel := context.WithTimeout(ctx, time.Second)
					defer cancel()
					call(brief, client, store)
				})
			}
			calls.Wait()
			server.Signal(syscall.SIGCONT)

			found(totals.Key("k").Add(ctx, owner, 1)).is(t, 2)
			succeeds(t, owner.Commit(ctx))
			found(add.Wait(ctx)).is(t, 1)
			// Whether the streams of a condemned connection survive depends on the server's runtime.
			equal(t, connections.mostCallsBesideAStream() < 1000, true)
		})
	}
}
