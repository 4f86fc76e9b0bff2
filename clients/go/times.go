package ebbstore

import (
	"math"
	"time"
)

// Forever is the largest Duration. It stands for the longest TTL that the server takes, and for any that other
// clients declare beyond a Duration's 292 years. [TTL](Forever) exempts an entry from its state's TTL.
const Forever time.Duration = math.MaxInt64

// durationMs rounds up, so that a short TTL does not become none.
func durationMs(d time.Duration) int64 {
	if d == Forever {
		return 1<<53 - 1
	}
	if d%time.Millisecond > 0 {
		return d.Milliseconds() + 1
	}
	return d.Milliseconds()
}

func durationOf(ms int64) time.Duration {
	if ms > math.MaxInt64/int64(time.Millisecond) {
		return Forever
	}
	return time.Duration(ms) * time.Millisecond
}

// timeMs refuses the zero time, which is far more often a field that was never set than the year 1.
func timeMs(t time.Time) (int64, *Error) {
	const maxSeconds = math.MaxInt64/1000 - 1
	if t.IsZero() {
		return 0, invalid(ErrInvalidOperation, "the time is not set")
	}
	if seconds := t.Unix(); seconds > maxSeconds || seconds < -maxSeconds {
		return 0, invalid(ErrInvalidOperation, "the year %d is out of range", t.Year())
	}
	return t.UnixMilli(), nil
}

// timeOf gives the zero time for an unset one.
func timeOf(ms *int64) time.Time {
	if ms == nil {
		return time.Time{}
	}
	return time.UnixMilli(*ms)
}
