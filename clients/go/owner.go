package ebbstore

import (
	"cmp"
	"context"
	"crypto/rand"
	"hash/maphash"
	"sync"
	"time"

	"google.golang.org/grpc/codes"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

var (
	errReleased = closed("the owner has let go of the store")
	errNoClaim  = codeError(codes.Internal, "the server did not answer the claim")
)

// A Claim is where an owner resumes.
type Claim struct {
	// Epoch is higher than any earlier owner's.
	Epoch     int64
	Positions Positions
	// Watermark is zero if the store has none yet.
	Watermark time.Time
}

func claimOf(claim *pb.Claim) Claim {
	return Claim{claim.GetEpoch(), positionsOf(claim.Positions), timeOf(claim.WatermarkMs)}
}

// An Owner is a store's only writer. Outside [Owner.Transaction], its operations, from whichever goroutine, form one
// transaction that lasts until Commit or Rollback. If one fails, so does the commit, so there is no need
// to wait for writes.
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

	// claimed holds the declarations that the claim has checked. They cannot go stale while the owner lasts.
	claimed map[*stateAddress]bool

	// gate is held for reading while an operation starts, and for writing while a transaction begins or ends.
	gate sync.RWMutex
	// managed is the transaction of the running Transaction, if any. manual is the one that Commit and Rollback end.
	managed, manual *transaction
	// late follows the writes of commits. failures follows commits, and writes that no transaction took.
	late, failures unwaited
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
		failure = errNoClaim
	}
	if failure != nil {
		cancel(nil)
		return nil, failure
	}

	o := &Owner{
		id:      string(request.OwnerId),
		claim:   claimOf(response.Claim),
		stream:  newStream(c.conn, nil),
		cancel:  cancel,
		leave:   make(chan time.Time, 1),
		done:    make(chan struct{}),
		turn:    make(chan struct{}, 1),
		manual:  &transaction{},
		claimed: encodingsOf(declarations),
	}
	async := &ownerQueue{o, true}
	o.session = session{queued{queue: async}, queued{queue: &ownerQueue{o, false}}, c.conn, name}
	o.positioned = positioned{async}
	// Set before any operation can time out, since that must end the call and with it the transaction.
	o.stream.call = call
	go o.run(call)
	c.adopt(o)
	return o, nil
}

func (o *Owner) run(call *call) {
	s := o.stream
	o.err = s.serve(call, ownResultsField, o.leave)
	o.cancel(nil)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusal = cmp.Or(o.err, errReleased)
	s.finish(0, s.sent, s.refusal, s.refusal.Reason != ErrShuttingDown)
	s.finish(0, len(s.messages), s.refusal, false)
	close(o.done)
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

// Release lets go in good order, and waits for the server's word. What was not committed is rolled back.
// If ctx ends first, it abandons the store. It also reports what went wrong with commits that nobody waited for.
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
	return joinErrors(o.Err(), o.report())
}

func (o *Owner) report() error {
	return joinErrors(o.failures.report(inStore(o.name)), o.late.report(inStore(o.name)))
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
	if isClosed(o.done) && o.err != nil {
		return o.err
	}
	return nil
}
