package ebbstore

import (
	"cmp"
	"context"
	"crypto/rand"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

var errReleased = closed("the owner has let go of the store")

// A Claim is where an owner resumes.
type Claim struct {
	// Epoch is higher than any earlier owner's.
	Epoch     int64
	Positions Positions
	// Watermark is zero if the store has none yet.
	Watermark time.Time
}

// An Owner is a store's only writer. Its operations, from whichever goroutine, form one transaction that lasts
// until Commit or Rollback. If one fails, so does the commit, so there is no need to wait for writes.
//
// An owner never connects again. After it has ended, claim the store with [Resume].
type Owner struct {
	session
	positioned
	id    string
	claim Claim

	stream *stream
	cancel context.CancelCauseFunc
	leave  chan time.Time
	done   chan struct{}
	// err is final once done is closed.
	err *Error

	// unsent is an operation that failed before the server saw it, so it is for the client to refuse the commit.
	unsent atomic.Pointer[Error]
	// turn is held by a Transaction.
	turn chan struct{}
	// A custom fold holds folds for reading, and its key's lock.
	folds    sync.RWMutex
	keyLocks [1024]sync.Mutex
}

// Own claims a store, which fences its previous owner. From the first claim on, others can only read the store.
// It declares states as [Client.Open] does. ctx covers the claim alone.
func (c *Client) Own(ctx context.Context, name string, declarations ...Declaration) (*Owner, error) {
	request, err := declare(name, append([]Declaration{OwnerID(rand.Text())}, declarations...))
	if err != nil {
		return nil, err
	}
	encoded, err := encodeRequest(request)
	if err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, contextError(ctx)
	}
	lifetime, cancel := context.WithCancelCause(c.conn.lifetime)
	stop := context.AfterFunc(ctx, func() { cancel(interruption{contextError(ctx)}) })
	var response pb.OwnResponse
	call, failure := c.conn.start(lifetime, "StateService/Own")
	if failure == nil {
		call.send(encoded)
		failure = call.answer(&response, writes)
	}
	if !stop() && failure == nil {
		failure = contextError(ctx).withOutcome(true)
	}
	if failure == nil && response.Claim == nil {
		failure = codeError(codes.Internal, "the server did not answer the claim")
	}
	if failure != nil {
		cancel(nil)
		return nil, failure
	}

	o := &Owner{
		id:     string(request.OwnerId),
		claim:  Claim{response.Claim.Epoch, positionsOf(response.Claim.Positions), timeOf(response.Claim.WatermarkMs)},
		stream: newStream(c.conn, nil),
		cancel: cancel,
		leave:  make(chan time.Time, 1),
		done:   make(chan struct{}),
		turn:   make(chan struct{}, 1),
	}
	o.session, o.positioned = session{queued{o}, c.conn, name}, positioned{o}
	// Set before any operation can time out, since that must end the call and with it the transaction.
	o.stream.call = call
	go o.run(call)
	return o, nil
}

func (o *Owner) run(call *call) {
	s := o.stream
	o.err = s.serve(call, func() ([]*pb.Result, bool, *Error) {
		var response pb.OwnResponse
		ok, err := call.receive(&response)
		return response.Results, ok, err
	}, o.leave)
	o.cancel(nil)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusal = cmp.Or(o.err, errReleased)
	s.finish(0, s.sent, s.refusal, s.refusal.Reason != ErrShuttingDown)
	s.finish(0, len(s.messages), s.refusal, false)
	close(o.done)
}

func (o *Owner) start(ctx context.Context, op *pb.Operation) ticket {
	t := o.stream.enqueue(ctx, op, func() {})
	if t.refusal != nil {
		return o.refuse(t.refusal)
	}
	t.isDurable = op.GetCommit() != nil
	return t
}

func (o *Owner) refuse(err *Error) ticket {
	o.unsent.CompareAndSwap(nil, err)
	return ticket{refusal: err}
}

var keySeed = maphash.MakeSeed()

// lockKey keeps other folds of the key, commits and rollbacks out until unlock is called.
func (o *Owner) lockKey(key string) (unlock func()) {
	lock := &o.keyLocks[maphash.String(keySeed, key)%uint64(len(o.keyLocks))]
	o.folds.RLock()
	lock.Lock()
	return func() {
		lock.Unlock()
		o.folds.RUnlock()
	}
}

// ID names this owner, for [Resume].
func (o *Owner) ID() string { return o.id }

// Claim describes the store as of the claim.
func (o *Owner) Claim() Claim { return o.claim }

// Commit returns once the transaction is on disk. It fails if any of its operations did, until a Rollback.
func (o *Owner) Commit(ctx context.Context) error { return o.CommitAsync(ctx).Wait(ctx) }

// CommitAsync starts a Commit. What is started after it belongs to the next transaction, which fails if this one does.
func (o *Owner) CommitAsync(ctx context.Context) Pending {
	o.folds.Lock()
	defer o.folds.Unlock()
	if err := o.unsent.Load(); err != nil && !o.stream.isOver() {
		failure := &Error{Code: codes.Aborted, Reason: ErrTransactionFailed, cause: err}
		failure.Message = "an operation of the transaction failed, so roll it back. The failure was: " + err.Message
		return Pending{ticket{refusal: failure}}
	}
	return Pending{o.start(ctx, &pb.Operation{Action: &pb.Operation_Commit{Commit: &pb.Commit{}}})}
}

// Rollback undoes the open transaction, and lets the next one begin.
func (o *Owner) Rollback(ctx context.Context) error {
	o.folds.Lock()
	o.unsent.Store(nil)
	pending := Pending{o.start(ctx, &pb.Operation{Action: &pb.Operation_Rollback{Rollback: &pb.Rollback{}}})}
	o.folds.Unlock()
	return pending.Wait(ctx)
}

// Transaction commits after work, and rolls back if work or the commit fails. Concurrent calls take turns.
func (o *Owner) Transaction(ctx context.Context, work func() error) error {
	select {
	case o.turn <- struct{}{}:
	case <-ctx.Done():
		return contextError(ctx)
	}
	committed := false
	defer func() {
		if !committed {
			// If this fails too the owner has ended, and the server rolls back.
			o.Rollback(context.WithoutCancel(ctx))
		}
		<-o.turn
	}()
	if err := work(); err != nil {
		return err
	}
	err := o.Commit(ctx)
	committed = err == nil
	return err
}

// Release lets go in good order, and waits for the server's word. What was not committed is rolled back.
// If ctx ends first, it abandons the store.
func (o *Owner) Release(ctx context.Context) error {
	o.stream.refuseMore(errReleased)
	err := o.stream.flush(ctx)
	if err == nil {
		select {
		case o.leave <- time.Time{}:
		default:
		}
		err = await(ctx, o.done)
	}
	if err != nil {
		o.Abandon()
		return err
	}
	return o.Err()
}

// Abandon lets go at once. What was not committed is rolled back.
func (o *Owner) Abandon() {
	o.cancel(interruption{closed("the owner has abandoned the store")})
	<-o.done
}

// Done is closed once this owner can write no more.
func (o *Owner) Done() <-chan struct{} { return o.done }

// Err says why the owner has ended, such as [ErrFenced]. It is nil before that, and after an orderly Release.
func (o *Owner) Err() error {
	select {
	case <-o.done:
		if o.err != nil {
			return o.err
		}
	default:
	}
	return nil
}
