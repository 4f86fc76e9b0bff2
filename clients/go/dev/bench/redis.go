package main

import (
	"time"

	"github.com/redis/go-redis/v9"
)

// Redis has one space of keys, so each kind of state but values has a prefix.
const (
	sumPrefix  = "s:"
	listPrefix = "l:"
	mapPrefix  = "m:"
	timersKey  = "timers"
)

func connectRedis(socket string) (subject, error) {
	client := redis.NewClient(&redis.Options{
		Network: "unix", Addr: socket, PoolSize: lanes, ReadTimeout: timeout,
		// Room for a round of small values, so that it takes one system call.
		ReadBufferSize: 256 << 10, WriteBufferSize: 256 << 10,
	})
	newLane := func() lane { return redisLane{client.Pipeline()} }
	return subject{"go-redis " + redis.Version(), newLane}, client.Ping(ctx).Err()
}

type redisLane struct{ pipeline redis.Pipeliner }

// each runs one pipeline, with the commands that queue adds for each key.
func (l redisLane) each(keys []string, queue func(key string)) error {
	for _, key := range keys {
		queue(key)
	}
	_, err := l.pipeline.Exec(ctx)
	return err
}

// get fails with redis.Nil if a key is missing.
func (l redisLane) get(keys []string) error {
	return l.each(keys, func(key string) { l.pipeline.Get(ctx, key) })
}

func (l redisLane) put(keys []string, value []byte) error {
	var boxed any = value
	return l.each(keys, func(key string) { l.pipeline.Do(ctx, "set", key, boxed, "px", int64(ttl/time.Millisecond)) })
}

func (l redisLane) getEach(keys []string) error { return l.get(keys) }

func (l redisLane) putEach(keys []string, value []byte) error { return l.put(keys, value) }

// renewing follows each write with a PEXPIRE.
func (l redisLane) renewing(prefix string, keys []string, write func(key string)) error {
	return l.each(keys, func(key string) {
		key = prefix + key
		write(key)
		l.pipeline.PExpire(ctx, key, ttl)
	})
}

func (l redisLane) add(keys []string) error {
	return l.renewing(sumPrefix, keys, func(key string) { l.pipeline.IncrBy(ctx, key, 1) })
}

func (l redisLane) append(keys []string, value []byte) error {
	return l.renewing(listPrefix, keys, func(key string) { l.pipeline.RPush(ctx, key, value) })
}

func (l redisLane) putFields(keys []string, choose func() []string, value []byte) error {
	var pairs []any
	return l.renewing(mapPrefix, keys, func(key string) {
		pairs = pairs[:0]
		for _, field := range choose() {
			pairs = append(pairs, field, value)
		}
		l.pipeline.HSet(ctx, key, pairs...)
	})
}

func (l redisLane) getFields(keys []string) error {
	for _, key := range keys {
		l.pipeline.HGetAll(ctx, mapPrefix+key)
	}
	answers, err := l.pipeline.Exec(ctx)
	for at, answer := range answers {
		if err == nil && len(answer.(*redis.MapStringStringCmd).Val()) != len(fields) {
			return missing("a field of " + keys[at])
		}
	}
	return err
}

func (l redisLane) setTimers(keys []string, due time.Time) error {
	// An integer is cheaper to format than the float that ZAdd takes.
	var score any = due.UnixMilli()
	return l.each(keys, func(key string) { l.pipeline.Do(ctx, "zadd", timersKey, score, key) })
}

func (l redisLane) deleteTimers(keys []string, _ time.Time) error {
	return l.each(keys, func(key string) { l.pipeline.ZRem(ctx, timersKey, key) })
}
