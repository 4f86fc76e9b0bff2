package main

import (
	"log"
	"sync/atomic"
	"time"

	ebbstore "ebbstore.example/client"
)

const pause = 20 * time.Second

type visit struct {
	Visitor                          string
	FirstMs, LastMs, Requests, Bytes int64
}

var (
	sizes = ebbstore.NewWindowedStatsState("sizes", ebbstore.Sessions{Gap: pause})

	requests = &ebbstore.Input[row, request, visit]{
		Name:     "requests",
		Decode:   readRequest,
		Key:      func(r request) string { return r.visitor },
		Time:     func(r request) time.Time { return time.UnixMilli(r.timeMs) },
		Disorder: time.Minute,
		OnRecord: func(c ebbstore.Context[visit], r request) error { return sizes.In(c).Add(float64(r.bytes)) },
	}

	visits = ebbstore.Job[visit]{
		States:     []ebbstore.Declaration{sizes},
		Inputs:     []ebbstore.JobInput[visit]{requests},
		OnWindow:   []ebbstore.WindowHandler[visit]{ebbstore.HandleWindows(sizes, onVisit)},
		OnRejected: onRejected,
	}
)

func onVisit(c ebbstore.Context[visit], session ebbstore.Window[ebbstore.Stats]) error {
	// A session ends one pause after its last request.
	first, last := session.Start, session.End.Add(-pause)
	return c.Emit(visit{session.Key, first.UnixMilli(), last.UnixMilli(), session.Value.Count, int64(session.Value.Sum)})
}

var hasLeftOut atomic.Bool

func onRejected(_ ebbstore.Context[visit], r ebbstore.Rejection) error {
	log.Printf("Line %d was left out as %s: %s", r.Record.Offset, r.Reason, r.Message)
	hasLeftOut.Store(true)
	return nil
}
