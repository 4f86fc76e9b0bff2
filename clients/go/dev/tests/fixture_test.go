// Package tests uses the client as a program would, against real servers.
package tests

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log"
	"os"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	ebbstore "ebbstore.example/client"
	"ebbstore.example/client/dev/testserver"
)

var (
	shared *testserver.Server

	forGood = ebbstore.StateOptions{}
	names   = ebbstore.NewValueState("names", ebbstore.String(), forGood)
	totals  = ebbstore.NewReducingState[int64]("totals", ebbstore.Sum, forGood)
	numbers = ebbstore.NewListState("numbers", ebbstore.JSON[int](), forGood)
	tags    = ebbstore.NewMapState("tags", ebbstore.String(), ebbstore.Bytes(), forGood)
	states  = []ebbstore.Declaration{names, totals, numbers, tags}
)

func TestMain(m *testing.M) {
	repository, err := os.MkdirTemp("", "ebb-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(repository)
	if shared, err = testserver.Start("--checkpoints", "file://"+repository); err != nil {
		log.Fatal(err)
	}
	defer shared.Dispose()
	m.Run()
}

func ownServer(t *testing.T, arguments ...string) *testserver.Server {
	server := must(testserver.Start(arguments...)).in(t)
	t.Cleanup(server.Dispose)
	return server
}

func connect(t *testing.T, address string, config ebbstore.Config) *ebbstore.Client {
	client := must(ebbstore.Connect(address, config)).in(t)
	t.Cleanup(func() { client.Close() })
	return client
}

// patient outlasts a restart on a busy machine.
var patient = ebbstore.Config{Timeout: 2 * time.Minute, ConnectTimeout: 2 * time.Minute}

func sharedClient(t *testing.T) *ebbstore.Client { return connect(t, shared.Addresses[0], patient) }

var (
	storeNumbers sync.Map
	storeCount   atomic.Int64
)

// storeName differs between the runs of a test, since under -count they meet the same server.
func storeName(t *testing.T) string {
	number, _ := storeNumbers.LoadOrStore(t, storeCount.Add(1))
	return fmt.Sprint(strings.ReplaceAll(t.Name(), "/", "-"), "-", number)
}

// despiteTimeouts repeats a step that prepares a test of a short timeout, which a busy machine can miss.
func despiteTimeouts(t *testing.T, step func() error) {
	t.Helper()
	err := step()
	for tries := 0; errors.Is(err, context.DeadlineExceeded) && tries < 100; tries++ {
		err = step()
	}
	succeeds(t, err)
}

func open(t *testing.T, client *ebbstore.Client, more ...ebbstore.Declaration) *ebbstore.Store {
	t.Helper()
	return must(client.Open(t.Context(), storeName(t), append(more, states...)...)).in(t)
}

func own(t *testing.T, client *ebbstore.Client, more ...ebbstore.Declaration) *ebbstore.Owner {
	t.Helper()
	return must(client.Own(t.Context(), storeName(t), append(more, states...)...)).in(t)
}

type result[T any] struct {
	value T
	err   error
}

func must[T any](value T, err error) result[T] { return result[T]{value, err} }

func found[T any](value T, ok bool, err error) result[T] {
	if !ok && err == nil {
		err = errAbsent
	}
	return result[T]{value, err}
}

var errAbsent = errors.New("absent")

func all[T any](items iter.Seq2[T, error]) (r result[[]T]) {
	for item, err := range items {
		r = result[[]T]{append(r.value, item), err}
	}
	return r
}

func (r result[T]) in(t *testing.T) T {
	t.Helper()
	succeeds(t, r.err)
	return r.value
}

func (r result[T]) is(t *testing.T, want T) {
	t.Helper()
	equal(t, r.in(t), want)
}

func (r result[T]) fails(t *testing.T, reasons ...error) {
	t.Helper()
	fails(t, r.err, reasons...)
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fails also checks that the outcome is known, unless ErrOutcomeUnknown is among the reasons.
func fails(t *testing.T, err error, reasons ...error) {
	t.Helper()
	unknown := false
	for _, reason := range reasons {
		unknown = unknown || reason == ebbstore.ErrOutcomeUnknown
		if !errors.Is(err, reason) {
			t.Fatalf("got the error %v, want %v", err, reason)
		}
	}
	if !unknown && errors.Is(err, ebbstore.ErrOutcomeUnknown) {
		t.Fatalf("the outcome should be known: %v", err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func says(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one that says %q", err, text)
	}
}
