package ebbstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"google.golang.org/grpc/codes"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// The field numbers in this file are those of state_service.proto.

const (
	lookupOperationsField = 3
	lookupEpochsField     = 2

	lookupKeys = 1024
)

// ReaderOptions say where a partitioned job keeps its state.
type ReaderOptions struct {
	// Clients has one client for each server that may hold some of the stores.
	Clients []*Client
	// Stores names the store of each partition, in order.
	Stores []string
	// Partitioner is the one that the job's source has. One store needs none.
	Partitioner Partitioner
}

// A Reader peeks at the keys of a partitioned job, wherever its stores are. Pass it to a state's Lookup.
type Reader struct {
	clients []*Client
	stores  []string
	// header starts each request.
	header []byte
}

// NewReader checks its options. It does not call the servers.
func NewReader(options ReaderOptions) (*Reader, error) {
	if len(options.Clients) == 0 || len(options.Stores) == 0 || len(options.Stores) > 1 && options.Partitioner == 0 {
		return nil, invalid(ErrInvalidOperation, "a reader needs Clients, Stores and, for several stores, a Partitioner")
	}
	header, err := encodeRequest(&pb.LookupRequest{Stores: options.Stores, Partitioner: pb.Partitioner(options.Partitioner)})
	if err != nil {
		return nil, err
	}
	return &Reader{slices.Clone(options.Clients), slices.Clone(options.Stores), header}, nil
}

// A reply is what one server has said about one key.
type reply struct {
	result
	epoch int64
	// err is the result's failure, if it is one.
	err *Error
}

// rank orders the replies of one epoch, since a store that was never claimed has the epoch of one that is missing.
func (r reply) rank() int {
	switch {
	case r.err == nil:
		return 2
	case r.err.Reason != ErrStoreNotFound:
		return 1
	}
	return 0
}

// peek asks all servers at once, and gives the best reply for each of count gets. add writes one of them.
func (r *Reader) peek(ctx context.Context, state *stateAddress, set settings, count int, add func(g *group, at int)) ([]reply, *Error) {
	set.given |= optionPeek
	g, gets := state.groupOf(false, actionGet, &set), encodedGets{starts: make([]int, count+1)}
	g.field = lookupOperationsField
	for at := 0; at < count && g.err == nil; at++ {
		add(g, at)
		gets.starts[at+1] = len(g.encoded)
	}
	if gets.encoded = g.encoded; g.err != nil {
		return nil, g.err
	}

	replies, outages := make([][]reply, len(r.clients)), make([]*Error, len(r.clients))
	var asking sync.WaitGroup
	for at, client := range r.clients {
		asking.Go(func() { replies[at], outages[at] = r.askAll(ctx, client.conn, gets) })
	}
	asking.Wait()

	best := make([]reply, count)
	for at := range best {
		best[at] = r.choose(replies, outages, at)
	}
	return best, nil
}

// encodedGets holds get number i in encoded[starts[i]:starts[i+1]].
type encodedGets struct {
	encoded []byte
	starts  []int
}

// askAll gives the replies of one server, as far as it has answered.
func (r *Reader) askAll(ctx context.Context, conn *connection, gets encodedGets) (replies []reply, err *Error) {
	for size, total := lookupKeys, len(gets.starts)-1; len(replies) < total; {
		from, to := len(replies), len(replies)+1
		for to < min(from+size, total) && gets.starts[to]-gets.starts[from] < messageBytes {
			to++
		}
		more, err := ask(ctx, conn, slices.Concat(r.header, gets.encoded[gets.starts[from]:gets.starts[to]]), to-from)
		switch {
		case err == nil:
			replies = append(replies, more...)
		case err.Reason == ErrTooLarge && to-from > 1:
			// Only the server knows how large the values are.
			size = (to - from) / 2
		default:
			return replies, err
		}
	}
	return replies, nil
}

func ask(ctx context.Context, conn *connection, request []byte, count int) ([]reply, *Error) {
	var response []byte
	if err := conn.exchange(ctx, "StateService/Lookup", reads|impatient, request, &response); err != nil {
		return nil, err
	}
	results, err := appendResults(nil, response, sharedResultsField)
	var epochs []uint64
	for fields := (wireReader{rest: response}); fields.seek(lookupEpochsField); {
		epochs = fields.appendVarints(epochs)
	}
	if err != nil || len(results) != count || len(epochs) != count {
		return nil, cmp.Or(err, codeError(codes.Internal, "the answer does not have one result for each key"))
	}
	replies := make([]reply, count)
	for at, found := range results {
		if replies[at] = (reply{result: found, epoch: int64(epochs[at])}); found.body == bodyFailure {
			replies[at].err = found.failure()
		}
	}
	return replies, nil
}

// choose takes a key's reply from the copy of its store that was claimed last.
func (r *Reader) choose(replies [][]reply, outages []*Error, at int) reply {
	var best *reply
	var silent []*Error
	for server, given := range replies {
		if at >= len(given) {
			silent = append(silent, outages[server])
		} else if best == nil || cmp.Or(cmp.Compare(given[at].epoch, best.epoch), given[at].rank()-best.rank()) > 0 {
			best = &given[at]
		}
	}
	if best != nil && (best.rank() > 0 || len(silent) == 0) {
		return *best
	}
	// The store may well be on a server that is down, so that is the reason. Only a server knows which store it is.
	err := silent[0].withOutcome(false)
	causes := convertAll(silent, func(outage *Error) string { return outage.Message })
	if best == nil {
		err.Message = fmt.Sprintf("no server answered for any of the stores %q: %s", r.stores, strings.Join(causes, "; "))
	} else {
		err.Message = fmt.Sprintf("%s A server that may hold it gave no answer: %s", best.err.Message, strings.Join(causes, "; "))
		err.Metadata, err.cause = best.err.Metadata, errors.Join(best.err, err.cause)
	}
	return reply{err: err}
}
