// Package ebbstore is the Go client of ebbstore: typed keyed state with TTL, for stream workers.
//
// Declare states once, with [NewValueState] and its siblings. Then [Connect], and either [Client.Open] a store
// that anyone may write to or [Client.Own] one for transactions. Everything here is safe for concurrent use, and
// operations that are started together travel together. To run a keyed [Job] over a log, use [NewWorker].
//
// A method that ends in Async starts an operation and returns without its answer. It waits only while the
// store has [Config.MaxPendingBytes] unanswered. If nobody waits for a write that fails or is late, the next
// [Store.Flush], [Owner.Commit] or [Client.Close] reports it.
package ebbstore

import (
	"context"
	"fmt"
	"slices"
	"sync"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

var errClientClosed = closed("the client is closed")

// A Client is a connection to one server, which it makes and mends by itself.
type Client struct {
	conn *connection

	mu sync.Mutex
	// One for each store name, so that operations keep their order however often it is opened. Nil once closed.
	pipelines map[string]*pipeline
	owners    []*Owner
}

// Connect gives a client of the server at host:port or unix:PATH. The first call makes the connection.
func Connect(address string, config Config) (*Client, error) {
	conn, err := dial(address, config)
	if err != nil {
		return nil, err
	}
	return &Client{conn: conn, pipelines: map[string]*pipeline{}}, nil
}

// Close waits for the operations under way on shared stores, at most for [Config.Timeout], and cancels all else.
// It reports the writes and commits that went wrong, if nobody has waited for them or been told of them.
func (c *Client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.pipelines {
		p.refuseMore(errClientClosed)
	}
	var failures []error
	for name, p := range c.pipelines {
		p.flush(context.Background())
		failures = append(failures, p.unwaited.report(inStore(name)))
	}
	c.conn.close()
	for _, o := range c.owners {
		<-o.done
		failures = append(failures, o.report())
	}
	c.pipelines, c.owners = nil, nil
	return joinErrors(failures...)
}

func inStore(name string) string { return fmt.Sprintf("in store %q, ", name) }

// adopt keeps an owner for Close, and forgets those that have ended with nothing to report.
func (c *Client) adopt(owner *Owner) {
	c.mu.Lock()
	defer c.mu.Unlock()
	isSpent := func(o *Owner) bool { return isClosed(o.done) && o.failures.isEmpty() && o.late.isEmpty() }
	c.owners = append(slices.DeleteFunc(c.owners, isSpent), owner)
}

// Open gives a store that anyone may write to. It creates the store and the states that are missing, and fails
// with [ErrDescriptorMismatch] if a state is stored with another declaration, unless it is given [Update].
func (c *Client) Open(ctx context.Context, name string, declarations ...Declaration) (*Store, error) {
	request, err := declare(name, declarations)
	if err != nil {
		return nil, err
	}
	var response pb.OpenResponse
	if err := c.conn.invoke(ctx, "StateService/Open", writes, request.Claim, &response); err != nil {
		return nil, err
	}
	p, err := c.pipelineOf(name)
	if err != nil {
		return nil, err
	}
	guard := newEventGuard(p, request.Claim.States)
	operations := session{queued{asyncPipeline{p}, guard}, queued{p, guard}, c.conn, name}
	return &Store{session: operations, pipeline: p, created: response.Created}, nil
}

func (c *Client) pipelineOf(store string) (*pipeline, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pipelines == nil {
		return nil, errClientClosed
	}
	if c.pipelines[store] == nil {
		header, err := encodeRequest(&pb.PipelineRequest{Store: store})
		if err != nil {
			return nil, err
		}
		c.pipelines[store] = &pipeline{stream: newStream(c.conn, header)}
	}
	return c.pipelines[store], nil
}
