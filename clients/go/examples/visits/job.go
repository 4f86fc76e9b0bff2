package main

import (
	"log"
	"sync/atomic"
	"time"

	ebbstore "ebbstore.example/client"
)

const pauseMs = 20_000

type visit struct {
	Visitor  string `json:"visitor"`
	FirstMs  int64  `json:"first_ms"`
	LastMs   int64  `json:"last_ms"`
	Requests int64  `json:"requests"`
	Bytes    int64  `json:"bytes"`
}

// end is the last moment at which a request still belongs to the visit.
func (v visit) end() time.Time { return time.UnixMilli(v.LastMs + pauseMs - 1) }

func (v visit) merge(other visit) visit {
	return visit{v.Visitor, min(v.FirstMs, other.FirstMs), max(v.LastMs, other.LastMs), v.Requests + other.Requests, v.Bytes + other.Bytes}
}

var (
	open = ebbstore.NewValueState("open", ebbstore.JSON[[]visit](), ebbstore.StateOptions{})

	requests = &ebbstore.Input[row, request, visit]{
		Name:     "requests",
		Decode:   readRequest,
		Key:      func(r request) string { return r.visitor },
		Time:     func(r request) time.Time { return time.UnixMilli(r.timeMs) },
		Disorder: time.Minute,
		OnRecord: onRequest,
	}

	visits = ebbstore.Job[visit]{
		States:     []ebbstore.Declaration{open},
		Inputs:     []ebbstore.JobInput[visit]{requests},
		OnTimer:    onPause,
		OnRejected: onRejected,
	}
)

// onRequest merges a request with the visits near it. One that arrives out of order can join two of them.
func onRequest(c ebbstore.Context[visit], r request) error {
	stored, _, err := open.In(c).Get()
	if err != nil {
		return err
	}
	merged := visit{r.visitor, r.timeMs, r.timeMs, 1, r.bytes}
	var others []visit
	for _, v := range stored {
		if r.timeMs > v.FirstMs-pauseMs && r.timeMs < v.LastMs+pauseMs {
			merged = merged.merge(v)
			c.DeleteTimer(v.end())
		} else {
			others = append(others, v)
		}
	}
	c.SetTimer(merged.end())
	return open.In(c).Put(append(others, merged))
}

func onPause(c ebbstore.Context[visit], timer ebbstore.Timer) error {
	stored, _, err := open.In(c).Get()
	if err != nil {
		return err
	}
	var rest []visit
	for _, v := range stored {
		if v.end().After(timer.Time) {
			rest = append(rest, v)
		} else {
			c.Emit(v)
		}
	}
	if len(rest) == 0 {
		return open.In(c).Clear()
	}
	return open.In(c).Put(rest)
}

var hasLeftOut atomic.Bool

func onRejected(_ ebbstore.Context[visit], r ebbstore.Rejection) error {
	log.Printf("Line %d was left out as %s: %s", r.Record.Offset, r.Reason, r.Message)
	hasLeftOut.Store(true)
	return nil
}
