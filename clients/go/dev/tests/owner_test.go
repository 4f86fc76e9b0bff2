package tests

import (
	"context"
	"sync"
	"testing"

	ebbstore "ebbstore.example/client"
)

func TestAFailedOperationFailsTheCommit(t *testing.T) {
	ctx, owner := t.Context(), own(t, sharedClient(t))
	for cause, spoil := range map[error]func(context.Context){
		ebbstore.ErrExpectationFailed: func(ctx context.Context) { names.Key("k").ExpectAsync(ctx, owner, new("other")) },
		ebbstore.ErrCodecFailed:       func(ctx context.Context) { names.Key("k").PutAsync(ctx, owner, "\xff") },
		context.Canceled: func(ctx context.Context) {
			cancelled, cancel := context.WithCancel(ctx)
			cancel()
			names.Key("k").PutAsync(cancelled, owner, "a")
		},
	} {
		err := owner.Transaction(ctx, func() error {
			totals.Key("k").AddAsync(ctx, owner, 1)
			spoil(ctx)
			return nil
		})
		fails(t, err, ebbstore.ErrTransactionFailed, cause)
	}
	found(totals.Key("k").Add(ctx, owner, 5)).is(t, 5)
	succeeds(t, owner.Commit(ctx))
}

func TestConcurrentTransactionsTakeTurns(t *testing.T) {
	ctx, owner := t.Context(), own(t, sharedClient(t))
	var lanes sync.WaitGroup
	for lane := range 20 {
		want := []error{nil, errAbsent}[lane%2]
		lanes.Go(func() {
			err := owner.Transaction(ctx, func() error {
				totals.Key("k").Add(ctx, owner, 1)
				return want
			})
			if err != want {
				t.Error(err)
			}
		})
	}
	lanes.Wait()
	found(totals.Key("k").Get(ctx, owner)).is(t, 10)
}

func TestAnOwnerResumesUnlessItWasReplaced(t *testing.T) {
	ctx, client := t.Context(), sharedClient(t)
	claiming, cancel := context.WithCancel(ctx)
	first := must(client.Own(claiming, storeName(t), states...)).in(t)
	cancel()
	first.SetPositionAsync(ctx, "log", 3)
	succeeds(t, first.Commit(ctx))
	found(totals.Key("k").Add(ctx, first, 1)).is(t, 1)
	first.Abandon()
	fails(t, first.Commit(ctx), ebbstore.ErrClosed)

	resumed := own(t, client, ebbstore.Resume(first.ID()))
	equal(t, resumed.Claim(), ebbstore.Claim{Epoch: first.Claim().Epoch + 1, Positions: ebbstore.Positions{"log": 3}})
	found(totals.Key("k").Get(ctx, resumed)).fails(t, errAbsent)

	rival := own(t, client, ebbstore.OwnerID("rival"))
	<-resumed.Done()
	fails(t, resumed.Err(), ebbstore.ErrFenced)
	must(client.Own(ctx, storeName(t), ebbstore.Resume(first.ID()))).fails(t, ebbstore.ErrFenced)
	succeeds(t, rival.Release(ctx))
	succeeds(t, rival.Release(ctx))
	succeeds(t, rival.Err())
}

func TestCustomFoldsLoseNoTerm(t *testing.T) {
	mean := ebbstore.NewCustomAggregatingState("mean", ebbstore.JSON[[]float64](), ebbstore.Aggregator[float64, []float64, float64]{
		Create: func() []float64 { return []float64{0, 0} },
		Add:    func(a []float64, term float64) []float64 { return []float64{a[0] + term, a[1] + 1} },
		Result: func(a []float64) float64 { return a[0] / a[1] },
	}, forGood)
	quotient := ebbstore.NewCustomReducingState("quotient", ebbstore.JSON[int](), func(a, b int) int { return a / b }, forGood)
	ctx, owner := t.Context(), own(t, sharedClient(t), mean, quotient)
	var lanes sync.WaitGroup
	for term := range 101 {
		lanes.Go(func() { mean.Key("k").Add(ctx, owner, float64(term), ebbstore.TTL(ebbstore.Forever)) })
	}
	lanes.Wait()
	found(quotient.Key("k").Add(ctx, owner, 12)).is(t, 12)
	found(quotient.Key("k").Add(ctx, owner, 4)).is(t, 3)
	succeeds(t, owner.Commit(ctx))
	found(mean.Key("k").Get(ctx, owner)).is(t, 50)

	succeeds(t, mean.Key("k").Clear(ctx, owner))
	func() {
		defer func() { recover() }()
		quotient.Key("k").Add(ctx, owner, 0)
	}()
	fails(t, owner.Commit(ctx), ebbstore.ErrTransactionFailed)
	succeeds(t, owner.Rollback(ctx))
	found(mean.Key("k").Get(ctx, owner)).is(t, 50)
}
