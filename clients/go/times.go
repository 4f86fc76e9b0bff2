package ebbstore

import (
	"math"
	"time"
)

// Forever is the largest Duration. It stands for the longest TTL that the server takes, and for any that other
// clients declare beyond a Duration's 292 years. [TTL](Forever) exempts an entry from its state's TTL.
const Forever time.Duration = math.MaxInt64

// durationMs rounds up to whole milliseconds. It refuses less than one, which is nearly always a number without a unit.
func durationMs(what string, d time.Duration, reason Reason) (int64, *Error) {
	switch {
	case d <= 0:
		return 0, invalid(reason, "%s is %v, and must be at least 1ms", what, d)
	case d < time.Millisecond:
		return 0, invalid(reason, "%s is %v, and must be at least 1ms. A bare number counts nanoseconds: "+
			"give it a unit, as in %d * time.Second", what, d, int64(d))
	case d == Forever:
		return 1<<53 - 1, nil
	case d%time.Millisecond > 0:
		return d.Milliseconds() + 1, nil
	}
	return d.Milliseconds(), nil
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
