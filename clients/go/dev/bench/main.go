// Bench runs one turn of "get then put" against a filled ebbstore or Redis server, and prints its rate as JSON.
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	mathrand "math/rand/v2"
	"os"
	"runtime/pprof"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"google.golang.org/grpc"

	ebbstore "ebbstore.example/client"
)

const (
	eventsInFlight = 1024
	valueBytes     = 100
	ttl            = time.Hour
	warmUp         = time.Second
	// Redis gets its events in flight as a few pipelines, so that it works on one while the client fills the next.
	redisPipelines = 4
)

var ctx = context.Background()

// A subject runs events on lanes goroutines, each of which reads and then writes its keys, round after round.
type subject struct {
	name  string
	lanes int
	round func(keys []string, value []byte) error
}

func main() {
	log.SetFlags(0)
	profile := flag.String("cpuprofile", "", "write a CPU profile to this file")
	flag.Parse()
	connect := map[string]func(string) (subject, error){"ebbstore": connectEbbstore, "redis": connectRedis}[flag.Arg(0)]
	keyCount, _ := strconv.Atoi(flag.Arg(2))
	seconds, _ := strconv.ParseFloat(flag.Arg(3), 64)
	if connect == nil || keyCount <= 0 || seconds <= 0 {
		log.Fatal("Usage: bench [-cpuprofile FILE] ebbstore|redis SOCKET_PATH KEYS SECONDS")
	}
	s, err := connect(flag.Arg(1))
	check(err)
	drive(s, keyCount, warmUp)
	if *profile != "" {
		file, err := os.Create(*profile)
		check(err)
		check(pprof.StartCPUProfile(file))
		defer pprof.StopCPUProfile()
	}
	perSecond := drive(s, keyCount, time.Duration(seconds*float64(time.Second)))
	check(json.NewEncoder(os.Stdout).Encode(map[string]any{"perSecond": perSecond, "client": s.name}))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func drive(s subject, keyCount int, length time.Duration) (perSecond float64) {
	var over atomic.Bool
	var events atomic.Int64
	var lanes sync.WaitGroup
	start := time.Now()
	time.AfterFunc(length, func() { over.Store(true) })
	for range s.lanes {
		lanes.Go(func() {
			keys, value := make([]string, eventsInFlight/s.lanes), make([]byte, valueBytes)
			rand.Read(value)
			for !over.Load() {
				for at := range keys {
					keys[at] = "user-" + strconv.Itoa(mathrand.IntN(keyCount))
				}
				check(s.round(keys, value))
				events.Add(int64(len(keys)))
			}
		})
	}
	lanes.Wait()
	return float64(events.Load()) / time.Since(start).Seconds()
}

func connectEbbstore(socket string) (subject, error) {
	client, err := ebbstore.Connect("unix:"+socket, ebbstore.Config{})
	if err != nil {
		return subject{}, err
	}
	values := ebbstore.NewValueState("value", ebbstore.Bytes(), ebbstore.StateOptions{TTL: ttl})
	store, err := client.Open(ctx, "shared", values)
	return subject{"ebbstore Go client on grpc-go " + grpc.Version, eventsInFlight, func(keys []string, value []byte) error {
		entry := values.Key(keys[0])
		if _, ok, err := entry.Get(ctx, store); !ok {
			return fmt.Errorf("%s is missing (error: %v)", keys[0], err)
		}
		_, err := entry.Put(ctx, store, value)
		return err
	}}, err
}

func connectRedis(socket string) (subject, error) {
	client := redis.NewClient(&redis.Options{Network: "unix", Addr: socket, PoolSize: redisPipelines, ReadTimeout: time.Minute})
	return subject{"go-redis " + redis.Version(), redisPipelines, func(keys []string, value []byte) error {
		pipeline := client.Pipeline()
		for _, key := range keys {
			pipeline.Get(ctx, key)
		}
		// A key that is missing fails this with redis.Nil.
		if _, err := pipeline.Exec(ctx); err != nil {
			return err
		}
		for _, key := range keys {
			pipeline.Do(ctx, "set", key, value, "px", ttl.Milliseconds())
		}
		_, err := pipeline.Exec(ctx)
		return err
	}}, client.Ping(ctx).Err()
}
