package main

import (
	"math/rand/v2"
	"strconv"
	"time"
)

// A subject is a client of one server.
type subject struct {
	name    string
	newLane func() lane
}

// A lane is used by one goroutine. Each method is one pipelined round trip, and fails if a key it reads is missing.
type lane interface {
	get(keys []string) error
	put(keys []string, value []byte) error
	// getEach and putEach use the client's form for one key, where get and put may use one for many.
	getEach(keys []string) error
	putEach(keys []string, value []byte) error
	add(keys []string) error
	append(keys []string, value []byte) error
	// putFields writes, under each key, the fields that choose gives for it.
	putFields(keys []string, choose func() []string, value []byte) error
	getFields(keys []string) error
	setTimers(keys []string, due time.Time) error
	deleteTimers(keys []string, due time.Time) error
}

// A workload says what a lane does with the keys of one round. Each key is one event.
type workload struct {
	round func(l lane, keys []string, value []byte) error
	zipf  bool
	// fills visits each key once, in place of drawing keys until the time is over.
	fills bool
	// wholeMaps says that an event moves all the fields of a map.
	wholeMaps bool
}

var fields = func() (names []string) {
	for at := range 10 {
		names = append(names, "field-"+strconv.Itoa(at))
	}
	return names
}()

var workloads = map[string]workload{
	"uniform": {round: getThenPut},
	"zipf":    {round: getThenPut, zipf: true},
	"single": {round: func(l lane, keys []string, value []byte) error {
		if err := l.getEach(keys); err != nil {
			return err
		}
		return l.putEach(keys, value)
	}},
	"fill":   {round: lane.put, fills: true},
	"add":    {round: func(l lane, keys []string, _ []byte) error { return l.add(keys) }},
	"append": {round: lane.append},
	"map-put": {round: func(l lane, keys []string, value []byte) error {
		return l.putFields(keys, func() []string { return fields[rand.IntN(len(fields)):][:1] }, value)
	}},
	"fill-maps": {fills: true, wholeMaps: true, round: func(l lane, keys []string, value []byte) error {
		return l.putFields(keys, func() []string { return fields }, value)
	}},
	"map-range": {wholeMaps: true, round: func(l lane, keys []string, _ []byte) error { return l.getFields(keys) }},
	"timers": {round: func(l lane, keys []string, _ []byte) error {
		due := time.Now().Add(time.Hour)
		if err := l.setTimers(keys, due); err != nil {
			return err
		}
		return l.deleteTimers(keys, due)
	}},
}

func getThenPut(l lane, keys []string, value []byte) error {
	if err := l.get(keys); err != nil {
		return err
	}
	return l.put(keys, value)
}
