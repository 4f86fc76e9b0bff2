package main

import (
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc"

	ebbstore "ebbstore.example/client"
)

var (
	expiring = ebbstore.StateOptions{TTL: ttl}
	values   = ebbstore.NewValueState("value", ebbstore.Bytes(), expiring)
	sums     = ebbstore.NewReducingState[int64]("sum", ebbstore.Sum, expiring)
	lists    = ebbstore.NewListState("list", ebbstore.Bytes(), expiring)
	maps     = ebbstore.NewMapState("map", ebbstore.String(), ebbstore.Bytes(), expiring)
)

// distinctValues is for measuring checkpoints, which would compress a repeated value away.
var distinctValues bool

func connectEbbstore(socket string) (subject, error) {
	client, err := ebbstore.Connect("unix:"+socket, ebbstore.Config{Timeout: timeout})
	if err != nil {
		return subject{}, err
	}
	shared, err := client.Open(ctx, "shared", values)
	if err != nil {
		return subject{}, err
	}
	kinds, err := client.Open(ctx, "kinds", sums, lists, maps)
	newLane := func() lane { return &ebbstoreLane{shared: shared, kinds: kinds} }
	return subject{"ebbstore Go client on grpc-go " + grpc.Version, newLane}, err
}

type ebbstoreLane struct {
	shared, kinds *ebbstore.Store
	// These keep their capacity from round to round.
	values  [][]byte
	random  []byte
	gets    []ebbstore.Lookup[[]byte]
	writes  []ebbstore.Future[ebbstore.Outcome]
	adds    []ebbstore.Lookup[int64]
	ranges  []ebbstore.Future[ebbstore.Page[ebbstore.MapEntry[string, []byte]]]
	pending []ebbstore.Pending
}

func missing(key string) error { return fmt.Errorf("%s is missing", key) }

func (l *ebbstoreLane) get(keys []string) error {
	_, found, err := values.GetMany(ctx, l.shared, keys)
	if at := slices.Index(found, false); err == nil && at >= 0 {
		return missing(keys[at])
	}
	return err
}

func (l *ebbstoreLane) put(keys []string, value []byte) error {
	l.values = l.values[:0]
	if distinctValues {
		l.random = slices.Grow(l.random[:0], len(keys)*len(value))[:len(keys)*len(value)]
		rand.Read(l.random)
	}
	for at := range keys {
		if distinctValues {
			value = l.random[at*len(value):][:len(value)]
		}
		l.values = append(l.values, value)
	}
	_, err := values.PutMany(ctx, l.shared, keys, l.values)
	return err
}

func (l *ebbstoreLane) getEach(keys []string) error {
	l.gets = l.gets[:0]
	for _, key := range keys {
		l.gets = append(l.gets, values.Key(key).GetAsync(ctx, l.shared))
	}
	for at, get := range l.gets {
		if _, ok, err := get.Wait(ctx); err != nil {
			return err
		} else if !ok {
			return missing(keys[at])
		}
	}
	return nil
}

func (l *ebbstoreLane) putEach(keys []string, value []byte) error {
	for _, key := range keys {
		l.writes = append(l.writes, values.Key(key).PutAsync(ctx, l.shared, value))
	}
	return l.awaitWrites()
}

func (l *ebbstoreLane) awaitWrites() error {
	for _, write := range l.writes {
		if _, err := write.Wait(ctx); err != nil {
			return err
		}
	}
	l.writes = l.writes[:0]
	return nil
}

func (l *ebbstoreLane) add(keys []string) error {
	l.adds = l.adds[:0]
	for _, key := range keys {
		l.adds = append(l.adds, sums.Key(key).AddAsync(ctx, l.kinds, 1))
	}
	for _, add := range l.adds {
		if _, _, err := add.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (l *ebbstoreLane) append(keys []string, value []byte) error {
	for _, key := range keys {
		l.writes = append(l.writes, lists.Key(key).AppendAsync(ctx, l.kinds, value))
	}
	return l.awaitWrites()
}

func (l *ebbstoreLane) putFields(keys []string, choose func() []string, value []byte) error {
	for _, key := range keys {
		for _, field := range choose() {
			l.writes = append(l.writes, maps.Key(key).PutAsync(ctx, l.kinds, field, value))
		}
	}
	return l.awaitWrites()
}

// getFields reads pages, which have the map keys as HGETALL has. Only large values need a second page.
func (l *ebbstoreLane) getFields(keys []string) error {
	l.ranges = l.ranges[:0]
	for _, key := range keys {
		l.ranges = append(l.ranges, maps.Key(key).PageAsync(ctx, l.kinds, nil))
	}
	for at, started := range l.ranges {
		page, err := started.Wait(ctx)
		count := len(page.Entries)
		for err == nil && len(page.Next) > 0 {
			page, err = maps.Key(keys[at]).Page(ctx, l.kinds, page.Next)
			count += len(page.Entries)
		}
		if err != nil {
			return err
		}
		if count != len(fields) {
			return missing("a field of " + keys[at])
		}
	}
	return nil
}

func (l *ebbstoreLane) setTimers(keys []string, due time.Time) error {
	for _, key := range keys {
		l.pending = append(l.pending, l.kinds.SetTimerAsync(ctx, ebbstore.Timer{Key: key, Time: due}))
	}
	return l.awaitPending()
}

func (l *ebbstoreLane) deleteTimers(keys []string, due time.Time) error {
	for _, key := range keys {
		l.pending = append(l.pending, l.kinds.DeleteTimerAsync(ctx, ebbstore.Timer{Key: key, Time: due}))
	}
	return l.awaitPending()
}

func (l *ebbstoreLane) awaitPending() error {
	for _, pending := range l.pending {
		if err := pending.Wait(ctx); err != nil {
			return err
		}
	}
	l.pending = l.pending[:0]
	return nil
}
