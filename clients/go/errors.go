package ebbstore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// A Reason is the stable name of an error's cause. Test for one with [errors.Is].
type Reason string

func (r Reason) Error() string { return "ebbstore: " + string(r) }

// The server's reasons. Others may come.
const (
	ErrInvalidOperation      Reason = "INVALID_OPERATION"
	ErrInvalidDescriptor     Reason = "INVALID_DESCRIPTOR"
	ErrInvalidName           Reason = "INVALID_NAME"
	ErrWrongKind             Reason = "WRONG_KIND"
	ErrEventTimeRequired     Reason = "EVENT_TIME_REQUIRED"
	ErrTimeInFuture          Reason = "TIME_IN_FUTURE"
	ErrTooLarge              Reason = "TOO_LARGE"
	ErrStoreNotFound         Reason = "STORE_NOT_FOUND"
	ErrStateNotFound         Reason = "STATE_NOT_FOUND"
	ErrCheckpointNotFound    Reason = "CHECKPOINT_NOT_FOUND"
	ErrStoreExists           Reason = "STORE_EXISTS"
	ErrDescriptorMismatch    Reason = "DESCRIPTOR_MISMATCH"
	ErrStoreOwned            Reason = "STORE_OWNED"
	ErrStoreUnrelated        Reason = "STORE_UNRELATED"
	ErrFenced                Reason = "FENCED"
	ErrSourcesConflict       Reason = "SOURCES_CONFLICT"
	ErrNoRepository          Reason = "NO_REPOSITORY"
	ErrUnsupportedFormat     Reason = "UNSUPPORTED_FORMAT"
	ErrExpectationFailed     Reason = "EXPECTATION_FAILED"
	ErrPositionMismatch      Reason = "POSITION_MISMATCH"
	ErrPositionLost          Reason = "POSITION_LOST"
	ErrPartitionsChanged     Reason = "PARTITIONS_CHANGED"
	ErrTransactionFailed     Reason = "TRANSACTION_FAILED"
	ErrTransactionTimeout    Reason = "TRANSACTION_TIMEOUT"
	ErrNumberOverflow        Reason = "NUMBER_OVERFLOW"
	ErrDiskFull              Reason = "DISK_FULL"
	ErrLimitReached          Reason = "LIMIT_REACHED"
	ErrCorruptSnapshot       Reason = "CORRUPT_SNAPSHOT"
	ErrCorruptStore          Reason = "CORRUPT_STORE"
	ErrShuttingDown          Reason = "SHUTTING_DOWN"
	ErrRepositoryUnavailable Reason = "REPOSITORY_UNAVAILABLE"
	ErrStorageFailed         Reason = "STORAGE_FAILED"
	ErrUnauthenticated       Reason = "UNAUTHENTICATED"
	ErrPermissionDenied      Reason = "PERMISSION_DENIED"
	ErrInternal              Reason = "INTERNAL"
)

// The client's own reasons. For timeouts and cancellations, test for [context.DeadlineExceeded] and
// [context.Canceled].
const (
	// ErrUnavailable means that the server cannot be reached, or that the connection broke.
	ErrUnavailable Reason = "UNAVAILABLE"
	// ErrCodecFailed means that a value could not be encoded or decoded.
	ErrCodecFailed Reason = "CODEC_FAILED"
	// ErrClosed means that the client, the owner or the batch takes no more operations.
	ErrClosed Reason = "CLOSED"
	// ErrLate means that a write that nobody waited for was [Late]. From a commit or a batch, it also means that
	// the rest is committed, and must not be repeated.
	ErrLate Reason = "LATE_WRITE"
)

// ErrOutcomeUnknown matches, in [errors.Is], every [Error] whose OutcomeUnknown is set.
var ErrOutcomeUnknown = errors.New("ebbstore: the outcome of the write is unknown")

// An Error is a failure of the server, the connection or this client.
type Error struct {
	Code     codes.Code
	Reason   Reason
	Message  string
	Metadata map[string]string
	// OutcomeUnknown says that the write may or may not be stored. Read before you repeat an add or an append.
	OutcomeUnknown bool

	cause error
}

func (e *Error) Error() string {
	text := e.Reason.Error() + ": " + e.Message
	if e.OutcomeUnknown {
		text += " (the write may or may not be stored)"
	}
	return text
}

// Unwrap gives the error behind this one, such as a codec's or the one that failed a transaction.
func (e *Error) Unwrap() error { return e.cause }

// Is matches the error's [Reason], [ErrOutcomeUnknown] and the errors of a context.
func (e *Error) Is(target error) bool {
	switch target {
	case ErrOutcomeUnknown:
		return e.OutcomeUnknown
	case context.DeadlineExceeded:
		return e.Code == codes.DeadlineExceeded
	case context.Canceled:
		return e.Code == codes.Canceled
	}
	return target == e.Reason
}

// inconclusive says whether a write that was answered with this error may still be stored.
func (e *Error) inconclusive() bool {
	switch e.Code {
	case codes.Unavailable, codes.Internal, codes.Unknown, codes.Canceled, codes.DeadlineExceeded:
		return e.Reason != ErrShuttingDown
	}
	return false
}

// withOutcome copies the error, which many operations may share.
func (e *Error) withOutcome(unknown bool) *Error {
	copied := *e
	copied.OutcomeUnknown = unknown
	return &copied
}

// atIndex gives a copy that says which of many keys has failed.
func (e *Error) atIndex(at int) *Error {
	err := e.withOutcome(e.OutcomeUnknown)
	err.Message = fmt.Sprintf("at index %d, %s", at, e.Message)
	return err
}

// joinErrors leaves a lone error as it is, so that it is still an [*Error].
func joinErrors(errs ...error) error {
	if errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil }); len(errs) == 1 {
		return errs[0]
	}
	return errors.Join(errs...)
}

func codeError(c codes.Code, format string, args ...any) *Error {
	return &Error{Code: c, Reason: Reason(code.Code(c).String()), Message: fmt.Sprintf(format, args...)}
}

func invalid(reason Reason, format string, args ...any) *Error {
	return &Error{Code: codes.InvalidArgument, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func closed(message string) *Error {
	return &Error{Code: codes.FailedPrecondition, Reason: ErrClosed, Message: message}
}

func failureError(failure *pb.Failure) *Error {
	return &Error{
		Code:     codes.Code(failure.Code),
		Reason:   Reason(failure.Reason),
		Message:  failure.Message,
		Metadata: failure.Metadata,
	}
}

// An interruption is the cause with which this client cancels a call. A caller's context can have an [Error] as its
// cause too, as in an errgroup, but that is another operation's and says nothing of this one.
type interruption struct{ err *Error }

func (i interruption) Error() string { return i.err.Error() }

func contextError(ctx context.Context) *Error {
	cause := context.Cause(ctx)
	if own, ok := cause.(interruption); ok {
		return own.err.withOutcome(false)
	}
	return codeError(status.FromContextError(ctx.Err()).Code(), "%v", cause)
}

// statusError translates the error of a call that was made under ctx.
func statusError(ctx context.Context, failure error) *Error {
	result := status.Convert(failure)
	err := codeError(result.Code(), "%s", result.Message())
	for _, detail := range result.Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			err.Reason, err.Metadata = Reason(info.Reason), info.Metadata
			return err
		}
	}
	if ctx.Err() != nil {
		return contextError(ctx)
	}
	return err
}
