// Bench runs one turn of a workload against an ebbstore or Redis server, or a worker's job, and prints what it measured as JSON.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"os"
	"runtime/pprof"
	"strconv"
	"time"
)

const (
	usage = "Usage: bench [FLAGS] ebbstore|redis SOCKET_PATH KEYS SECONDS [WORKLOAD]\n" +
		"Workloads: uniform (default), zipf, single, fill, add, append, map-put, fill-maps, map-range, timers\n" +
		"Or: bench [FLAGS] job SOCKET_PATH get-put|dense|sparse|tumbling|hopping|session SECONDS"
	ttl     = time.Hour
	warmUp  = time.Second
	timeout = 10 * time.Minute
)

var ctx = context.Background()

func main() {
	log.SetFlags(0)
	profile := flag.String("cpuprofile", "", "write a CPU profile to this file")
	valueBytes := flag.Int("value-bytes", 100, "the size of a value, a list element or a map value")
	keyBytes := flag.Int("key-bytes", 0, "pad keys to this size")
	flag.BoolVar(&distinctValues, "distinct-values", false, "give each value of an ebbstore put random bytes of its own")
	arguments := parseArguments()
	if len(arguments) == 4 && arguments[0] == "job" {
		defer startProfile(*profile)()
		check(json.NewEncoder(os.Stdout).Encode(runJob(arguments[1], arguments[2], arguments[3])))
		return
	}
	if len(arguments) == 4 {
		arguments = append(arguments, "uniform")
	}
	if len(arguments) != 5 {
		log.Fatal(usage)
	}
	connect := map[string]func(string) (subject, error){"ebbstore": connectEbbstore, "redis": connectRedis}[arguments[0]]
	keyCount, _ := strconv.Atoi(arguments[2])
	seconds, _ := strconv.ParseFloat(arguments[3], 64)
	work, known := workloads[arguments[4]]
	if connect == nil || keyCount <= 0 || !known || seconds <= 0 && !work.fills || *valueBytes < 0 || *keyBytes < 0 {
		log.Fatal(usage)
	}
	s, err := connect(arguments[1])
	check(err)
	load := newLoad(s, work, keyCount, *keyBytes, *valueBytes)
	if !work.fills {
		load.run(warmUp)
	}
	defer startProfile(*profile)()
	check(json.NewEncoder(os.Stdout).Encode(load.run(time.Duration(seconds * float64(time.Second)))))
}

// startProfile does nothing without a path.
func startProfile(path string) (stop func()) {
	if path != "" {
		file, err := os.Create(path)
		check(err)
		check(pprof.StartCPUProfile(file))
	}
	return pprof.StopCPUProfile
}

// parseArguments takes flags before, between and after the other arguments.
func parseArguments() (arguments []string) {
	for flag.Parse(); flag.NArg() > 0; check(flag.CommandLine.Parse(flag.Args()[1:])) {
		arguments = append(arguments, flag.Arg(0))
	}
	return arguments
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
