package main

import (
	"bytes"
	"crypto/rand"
	mathrand "math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	lanes         = 4
	maxRoundKeys  = 256
	maxRoundBytes = 4 << 20
)

// A load runs a workload on several lanes, round after round.
type load struct {
	subject
	workload
	keyCount, keyBytes, valueBytes, roundKeys int
	nextRank                                  func() int
}

type measured struct {
	PerSecond   float64 `json:"perSecond"`
	P50Ms       float64 `json:"p50Ms"`
	P99Ms       float64 `json:"p99Ms"`
	ClientCPUUs float64 `json:"clientCpuUs"`
	Client      string  `json:"client"`
}

func newLoad(s subject, work workload, keyCount, keyBytes, valueBytes int) load {
	eventBytes := max(1, keyBytes+valueBytes)
	if work.wholeMaps {
		eventBytes *= len(fields)
	}
	nextRank := func() int { return mathrand.IntN(keyCount) }
	if work.zipf {
		nextRank = zipfRanks(keyCount)
	}
	return load{s, work, keyCount, keyBytes, valueBytes, max(1, min(maxRoundKeys, maxRoundBytes/eventBytes)), nextRank}
}

func (l load) run(length time.Duration) measured {
	var events atomic.Int64
	var running sync.WaitGroup
	rounds := make([][]time.Duration, lanes)
	start, cpuBefore := time.Now(), cpuTime()
	for at := range lanes {
		running.Go(func() { rounds[at] = l.runLane(&events, start.Add(length)) })
	}
	running.Wait()
	elapsed, cpu, total := time.Since(start), cpuTime()-cpuBefore, float64(events.Load())
	if l.fills {
		total = float64(l.keyCount)
	}
	all := slices.Concat(rounds...)
	slices.Sort(all)
	percentileMs := func(percent int) float64 { return all[len(all)*percent/100].Seconds() * 1e3 }
	return measured{total / elapsed.Seconds(), percentileMs(50), percentileMs(99), cpu.Seconds() * 1e6 / total, l.name}
}

// runLane counts its events, and gives the length of each round. A fill takes its next ranks from that count.
func (l load) runLane(events *atomic.Int64, end time.Time) (rounds []time.Duration) {
	lane, value := l.newLane(), make([]byte, l.valueBytes)
	rand.Read(value)
	maker := keyMaker{padding: bytes.Repeat([]byte{'.'}, l.keyBytes)}
	for l.fills || len(rounds) == 0 || time.Now().Before(end) {
		count, nextRank := l.roundKeys, l.nextRank
		if first := int(events.Add(int64(count))) - count; l.fills {
			count, nextRank = min(count, l.keyCount-first), func() int { first++; return first - 1 }
		}
		if count <= 0 {
			break
		}
		keys, start := maker.make(count, nextRank), time.Now()
		check(l.round(lane, keys, value))
		rounds = append(rounds, time.Since(start))
	}
	return rounds
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
