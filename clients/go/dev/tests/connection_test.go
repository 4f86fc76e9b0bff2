package tests

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	ebbstore "ebbstore.example/client"
)

// addAcrossRestart keeps adds in flight while the server is stopped by the signal and started again. Each lane
// has a key of its own, so a repeated add would show as a gap in the totals that the lane sees.
func addAcrossRestart(t *testing.T, signal syscall.Signal) (unknown int64) {
	ctx, server := t.Context(), ownServer(t)
	store := open(t, connect(t, server.Addresses[0], patient))
	var restarted atomic.Bool
	var doubts atomic.Int64
	var warm, lanes sync.WaitGroup
	for lane := range 600 {
		warm.Add(1)
		lanes.Go(func() {
			warmed := sync.OnceFunc(warm.Done)
			defer warmed()
			for total, slack, isLast := int64(0), int64(0), false; !isLast; {
				isLast = restarted.Load()
				next, _, err := totals.Key(string(rune(lane))).Add(ctx, store, 1)
				switch {
				case errors.Is(err, ebbstore.ErrOutcomeUnknown) && !isLast:
					slack++
					doubts.Add(1)
				case err != nil || next <= total || next > total+1+slack:
					t.Errorf("after %d, and %d adds in doubt, got %d, %v", total, slack, next, err)
					return
				default:
					total, slack = next, 0
				}
				if total >= 3 {
					warmed()
				}
			}
		})
	}
	warm.Wait()
	server.Stop(signal)
	err := server.Run()
	restarted.Store(true)
	lanes.Wait()
	succeeds(t, err)
	return doubts.Load()
}

func TestAKillRepeatsNoAdd(t *testing.T) {
	t.Logf("%d adds were in doubt", addAcrossRestart(t, syscall.SIGKILL))
}

func TestAnOrderlyRestartFailsNoAdd(t *testing.T) {
	equal(t, addAcrossRestart(t, syscall.SIGTERM), 0)
}

func TestWhatAFrozenServerLeavesUnanswered(t *testing.T) {
	ctx, server := t.Context(), ownServer(t)
	sent := &sendCounter{}
	config := patient
	config.MaxPendingBytes, config.DialOptions = 1000, sent.options()
	client := connect(t, server.Addresses[0], config)
	store, total := open(t, client), totals.Key("k")
	owner := must(client.Own(ctx, "owned", totals)).in(t)
	found(total.Add(ctx, store, 1)).is(t, 1)
	server.Signal(syscall.SIGSTOP)

	var add, get ebbstore.Lookup[int64]
	var ownedAdd ebbstore.Lookup[int64]
	var commit ebbstore.Pending
	sent.await(func() { add = total.AddAsync(ctx, store, 1) })
	sent.await(func() { get = total.GetAsync(ctx, store) })
	sent.await(func() { ownedAdd = total.AddAsync(ctx, owner, 1) })
	sent.await(func() { commit = owner.CommitAsync(ctx) })

	// As in an errgroup, the context's cause is the error of another operation.
	failed, cancel := context.WithCancelCause(ctx)
	cancel(&ebbstore.Error{Reason: ebbstore.ErrExpectationFailed})
	found(add.Wait(failed)).fails(t, context.Canceled, ebbstore.ErrOutcomeUnknown)
	found(total.Add(failed, store, 1)).fails(t, context.Canceled)

	sent.await(func() { names.Key("k").PutAsync(ctx, store, strings.Repeat("a", 1000)) })
	brief, cancelBrief := context.WithTimeout(ctx, 20*time.Millisecond)
	defer cancelBrief()
	found(total.AddAsync(brief, store, 1).Wait(ctx)).fails(t, context.DeadlineExceeded)

	server.Stop(syscall.SIGKILL)
	found(add.Wait(ctx)).fails(t, ebbstore.ErrUnavailable, ebbstore.ErrOutcomeUnknown)
	found(get.Wait(ctx)).fails(t, ebbstore.ErrUnavailable)
	found(ownedAdd.Wait(ctx)).fails(t, ebbstore.ErrUnavailable)
	fails(t, commit.Wait(ctx), ebbstore.ErrUnavailable, ebbstore.ErrOutcomeUnknown)
	succeeds(t, server.Run())
	found(total.Get(ctx, store)).is(t, 1)
}

func TestTheClientsTimeoutsEndAWait(t *testing.T) {
	ctx, server := t.Context(), ownServer(t)
	open(t, connect(t, server.Addresses[0], patient))
	client := connect(t, server.Addresses[0], ebbstore.Config{Timeout: 300 * time.Millisecond})
	var store *ebbstore.Store
	despiteTimeouts(t, func() (err error) { store, err = client.Open(ctx, storeName(t)); return })
	// A read makes the connection for streams, which a frozen server would not accept.
	despiteTimeouts(t, func() (err error) { _, _, err = totals.Key("k").Get(ctx, store); return })

	server.Signal(syscall.SIGSTOP)
	found(totals.Key("k").Add(ctx, store, 1)).fails(t, context.DeadlineExceeded, ebbstore.ErrOutcomeUnknown)
	must(store.Positions(ctx)).fails(t, context.DeadlineExceeded)
	server.Stop(syscall.SIGKILL)
	must(connect(t, server.Addresses[0], ebbstore.Config{ConnectTimeout: 50 * time.Millisecond}).Open(ctx, "s")).fails(t, ebbstore.ErrUnavailable)
}

func TestBadSettingsAreRefused(t *testing.T) {
	for _, address := range []string{"", "localhost", "http://localhost:7411", "unix:"} {
		must(ebbstore.Connect(address, ebbstore.Config{})).fails(t, ebbstore.ErrInvalidOperation)
	}
	must(ebbstore.Connect(shared.Addresses[0], ebbstore.Config{Timeout: -1})).fails(t, ebbstore.ErrInvalidOperation)
	_, err := connect(t, shared.Addresses[0], ebbstore.Config{Token: "secret\ntoken"}).Admin().ListStores(t.Context())
	fails(t, err, ebbstore.ErrInvalidOperation)
	equal(t, strings.Contains(err.Error(), "secret"), false)
}

func TestASocketPathIsTakenAsItIs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a %41#b?c")
	succeeds(t, os.Symlink(strings.TrimPrefix(shared.Addresses[0], "unix:"), path))
	found(totals.Key("k").Add(t.Context(), open(t, connect(t, "unix:"+path, patient)), 1)).is(t, 1)
}
