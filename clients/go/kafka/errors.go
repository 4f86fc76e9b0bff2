package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	ebbstore "ebbstore.example/client"
)

// This package's reasons, beside [ebbstore.ErrPositionLost] and [ebbstore.ErrPartitionsChanged]. Test for them with
// [errors.Is].
const (
	// ErrTopicUnsuitable means that a topic is missing, or that its partitions or its settings do not fit.
	ErrTopicUnsuitable ebbstore.Reason = "TOPIC_UNSUITABLE"
	// ErrFailed means that Kafka is away or has refused. The chain also has franz-go's error.
	ErrFailed ebbstore.Reason = "KAFKA_FAILED"
)

const (
	retryPause = 250 * time.Millisecond
	// The default logs the same warning only once in this time.
	quietPeriod = time.Minute
)

func failure(reason ebbstore.Reason, format string, args ...any) error {
	return fmt.Errorf("%w: %w", reason, fmt.Errorf(format, args...))
}

// failedTo gives nil if cause is nil.
func failedTo(cause error, format string, args ...any) error {
	if cause == nil {
		return nil
	}
	return failure(ErrFailed, "could not %s: %w", fmt.Sprintf(format, args...), cause)
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// A refusal ends the run at an output that is too large, whatever its chain holds.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// isPassing says that a broker is away, and may come back.
func isPassing(err error) bool {
	if _, isRefusal := errors.AsType[refusal](err); isRefusal || err == nil {
		return false
	}
	_, isNetwork := errors.AsType[net.Error](err)
	return isNetwork || kerr.IsRetriable(err) || kgo.IsRetryableBrokerErr(err) || isAny(err, io.EOF, io.ErrUnexpectedEOF)
}

// A warner hears of what is waited out.
type warner func(error)

// patiently repeats an attempt until it succeeds, its error is not one that passes, or ctx ends.
func (warn warner) patiently(ctx context.Context, attempt func() error) error {
	for {
		err := attempt()
		if ctx.Err() != nil || !isPassing(err) {
			return err
		}
		warn(err)
		pause(ctx, retryPause)
	}
}

// OnBrokerConnect makes a warner a hook of franz-go, which is otherwise silent while it tries again.
func (warn warner) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err != nil && !isAny(err, context.Canceled, kgo.ErrClientClosed) {
		warn(failedTo(err, "reach Kafka"))
	}
}

// orLog gives the user's hook, or else one that lets an outage neither be silent nor fill the log.
func orLog(hook func(error)) warner {
	if hook != nil {
		return hook
	}
	var said sync.Map
	return func(err error) {
		text := err.Error()
		if _, isSaid := said.LoadOrStore(text, nil); !isSaid {
			time.AfterFunc(quietPeriod, func() { said.Delete(text) })
			log.Print(text)
		}
	}
}

// pause gives false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
