package ebbstore

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"iter"
	"net"
	"regexp"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// Config holds a client's settings. The zero value is ready to use.
type Config struct {
	// Timeout bounds the wait for an answer, whatever the context allows. Claims, checkpoints, snapshots,
	// restores, sweeps, compactions, verifications and watches obey only their context. Default: 30 s.
	Timeout time.Duration
	// ConnectTimeout bounds the wait for a connection, before anything is sent. Default: 5 s.
	ConnectTimeout time.Duration
	// TLS turns TLS on. With Certificates it is mutual.
	TLS *tls.Config
	// Token is a bearer token.
	Token string
	// TokenFunc takes the place of Token. It is asked at the start of each call and stream.
	TokenFunc func(context.Context) (string, error)
	// MaxPendingBytes is what one store's unanswered operations may take before more must wait. Default: 16 MiB.
	MaxPendingBytes int
	// DialOptions are passed to gRPC, after this client's own.
	DialOptions []grpc.DialOption
}

var (
	addressPattern = regexp.MustCompile(`^(unix:.+|[^/\s]+:\d+)$`)
	tokenPattern   = regexp.MustCompile(`^[!-~]+$`)
)

// A connection makes gRPC calls to one server, and gives typed errors.
type connection struct {
	Config
	address string
	// brief carries the unary calls that Config.Timeout bounds, and lasting all other calls.
	brief   *grpc.ClientConn
	lasting *channelPool
	// lifetime ends when the client is closed.
	lifetime context.Context
	end      context.CancelCauseFunc
}

func dial(address string, config Config) (*connection, error) {
	if !addressPattern.MatchString(address) {
		return nil, invalid(ErrInvalidOperation, "%q is not an address: give host:port or unix:PATH", address)
	}
	if config.MaxPendingBytes < 0 {
		return nil, invalid(ErrInvalidOperation, "MaxPendingBytes cannot be negative")
	}
	for _, timeout := range []time.Duration{config.Timeout, config.ConnectTimeout} {
		if _, err := durationMs("a timeout", timeout, ErrInvalidOperation); timeout != 0 && err != nil {
			return nil, err
		}
	}
	config.Timeout = cmp.Or(config.Timeout, 30*time.Second)
	config.ConnectTimeout = min(cmp.Or(config.ConnectTimeout, 5*time.Second), config.Timeout)
	config.MaxPendingBytes = cmp.Or(config.MaxPendingBytes, 16<<20)

	security := insecure.NewCredentials()
	if config.TLS != nil {
		security = credentials.NewTLS(config.TLS)
	}
	options := []grpc.DialOption{
		grpc.WithTransportCredentials(security),
		// Only this client knows which operations are safe to send again.
		grpc.WithDisableRetry(),
		grpc.WithNoProxy(),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: 20 * time.Second,
		}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second}),
		grpc.WithStaticStreamWindowSize(4 << 20),
		grpc.WithStaticConnWindowSize(16 << 20),
		grpc.WithDefaultCallOptions(grpc.WaitForReady(true), grpc.ForceCodecV2(wireCodec{encoding.GetCodecV2(protocodec.Name)})),
	}
	target := address
	// gRPC would read the path as a URL, in which % and ? mean something else.
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		target = "localhost"
		options = append(options, grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		}))
	}
	options = append(options, config.DialOptions...)
	newChannel := func() (*grpc.ClientConn, error) { return grpc.NewClient("passthrough:///"+target, options...) }
	brief, err := newChannel()
	if err != nil {
		return nil, invalid(ErrInvalidOperation, "%v", err)
	}
	lifetime, end := context.WithCancelCause(context.Background())
	return &connection{config, address, brief, newChannelPool(newChannel), lifetime, end}, nil
}

func (c *connection) close() {
	c.end(interruption{errClientClosed})
	c.brief.Close()
	c.lasting.close()
}

// wireCodec passes on requests that are already encoded, and leaves a response encoded if it is read into a *[]byte.
type wireCodec struct{ encoding.CodecV2 }

func (c wireCodec) Marshal(request any) (mem.BufferSlice, error) {
	switch encoded := request.(type) {
	case []byte:
		return mem.BufferSlice{mem.SliceBuffer(encoded)}, nil
	case mem.Buffer:
		return mem.BufferSlice{encoded}, nil
	}
	return c.CodecV2.Marshal(request)
}

func (c wireCodec) Unmarshal(data mem.BufferSlice, response any) error {
	if encoded, ok := response.(*[]byte); ok {
		// Unlike data.Materialize, Join does not zero the memory first.
		*encoded = bytes.Join(convertAll(data, mem.Buffer.ReadOnlyData), nil)
		return nil
	}
	return c.CodecV2.Unmarshal(data, response)
}

// A call is one RPC. On the wire each is a pair of streams, so this serves all four kinds.
type call struct {
	grpc.ClientStream
	ctx context.Context
	// cancel must be called in the end.
	cancel context.CancelCauseFunc
}

// start waits for a connection and begins a call that may last long. If it fails, nothing was sent.
func (c *connection) start(ctx context.Context, method string) (*call, *Error) {
	channel, err := c.lasting.acquire()
	if err != nil {
		return nil, err
	}
	call, err := c.startOn(ctx, channel, method)
	if err != nil {
		c.lasting.release(channel)
		return nil, err
	}
	context.AfterFunc(call.ctx, func() { c.lasting.release(channel) })
	return call, nil
}

func (c *connection) startOn(ctx context.Context, channel *grpc.ClientConn, method string, options ...grpc.CallOption) (*call, *Error) {
	if c.lifetime.Err() != nil {
		return nil, contextError(c.lifetime)
	}
	ctx, failure := c.authorize(ctx)
	if failure != nil {
		return nil, failure
	}
	ctx, cancel := context.WithCancelCause(ctx)
	unreachable := codeError(codes.Unavailable, "cannot reach ebbstore at %s, and nothing was sent", c.address)
	timer := time.AfterFunc(c.ConnectTimeout, func() { cancel(interruption{unreachable}) })
	stream, err := channel.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/ebbstore.v1."+method, options...)
	inTime := timer.Stop()
	if err == nil && inTime {
		return &call{stream, ctx, cancel}, nil
	}
	cancel(interruption{unreachable})
	if c.lifetime.Err() != nil {
		return nil, contextError(c.lifetime)
	}
	failure = contextError(ctx)
	if err != nil {
		// gRPC knows why the channel is down, such as a certificate that is not trusted.
		failure.Message += ": " + status.Convert(err).Message()
	}
	return nil, failure
}

func (c *connection) authorize(ctx context.Context) (context.Context, *Error) {
	token := c.Token
	if c.TokenFunc != nil {
		var err error
		if token, err = c.TokenFunc(ctx); err != nil {
			failure := codeError(codes.Unauthenticated, "no token: %v", err)
			failure.cause = err
			return nil, failure
		}
	} else if token == "" {
		return ctx, nil
	}
	if token = strings.TrimSpace(token); !tokenPattern.MatchString(token) {
		return nil, invalid(ErrInvalidOperation, "the token must be printable ASCII, without spaces")
	}
	return metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token), nil
}

// send says whether the call goes on. If it does not, receiving tells why.
func (c *call) send(request []byte) bool { return c.SendMsg(request) == nil }

// receive reads the next response. It gives false and no error at the orderly end of the call.
func (c *call) receive(response any) (bool, *Error) {
	err := c.RecvMsg(response)
	if err == nil || err == io.EOF {
		return err == nil, nil
	}
	return false, statusError(c.ctx, err)
}

// answer reads a response that must come.
func (c *call) answer(response any, kind callKind) *Error {
	ok, err := c.receive(response)
	if ok {
		return nil
	}
	err = cmp.Or(err, codeError(codes.Internal, "the call ended without an answer"))
	return err.withOutcome(kind&writes != 0 && (err.inconclusive() || err.Reason == ErrClosed))
}

func encodeRequest(request proto.Message) ([]byte, error) {
	encoded, err := proto.Marshal(request)
	if err != nil {
		return nil, invalid(ErrInvalidOperation, "%v", err)
	}
	return encoded, nil
}

type callKind uint8

const (
	reads callKind = 0
	// A lost answer leaves the outcome unknown.
	writes callKind = 1
	// The time grows with the store, so Config.Timeout does not apply.
	slow callKind = 2
	// Other servers can answer, so the call does not wait for one that has refused to connect.
	impatient callKind = 4
)

func (c *connection) startUnary(ctx context.Context, method string, kind callKind) (*call, *Error) {
	switch {
	case kind&slow != 0:
		return c.start(ctx, method)
	case kind&impatient != 0:
		return c.startOn(ctx, c.brief, method, grpc.WaitForReady(false))
	}
	return c.startOn(ctx, c.brief, method)
}

// exchange makes a unary call.
func (c *connection) exchange(ctx context.Context, method string, kind callKind, request []byte, response any) *Error {
	call, err := c.startUnary(ctx, method, kind)
	if err != nil {
		return err
	}
	defer call.cancel(nil)
	if kind&slow == 0 {
		defer time.AfterFunc(c.Timeout, func() { call.cancel(interruption{c.overdue()}) }).Stop()
	}
	call.send(request)
	call.CloseSend()
	if err := call.answer(response, kind); err != nil {
		return err
	}
	// Reading the status lets the call end in good order, and not by a cancellation.
	call.receive(new([]byte))
	return nil
}

func (c *connection) invoke(ctx context.Context, method string, kind callKind, request, response proto.Message) error {
	encoded, err := encodeRequest(request)
	if err != nil {
		return err
	}
	if err := c.exchange(ctx, method, kind, encoded, response); err != nil {
		return err
	}
	return nil
}

// download fills response with each message of a server stream in turn, and yields nil for it.
func (c *connection) download(ctx context.Context, method string, request, response proto.Message) iter.Seq[error] {
	return func(yield func(error) bool) {
		encoded, err := encodeRequest(request)
		if err != nil {
			yield(err)
			return
		}
		call, failure := c.start(ctx, method)
		if failure == nil {
			defer call.cancel(nil)
			call.send(encoded)
			call.CloseSend()
			for ok := true; ok; {
				if ok, failure = call.receive(response); ok && !yield(nil) {
					return
				}
			}
		}
		if failure != nil {
			yield(failure)
		}
	}
}

func (c *connection) overdue() *Error {
	return codeError(codes.DeadlineExceeded, "the server gave no answer in %v", c.Timeout)
}
