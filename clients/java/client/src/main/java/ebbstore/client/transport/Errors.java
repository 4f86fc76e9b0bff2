package ebbstore.client.transport;

import com.google.protobuf.Any;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.rpc.ErrorInfo;
import ebbstore.client.EbbException;
import ebbstore.v1.Failure;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.protobuf.StatusProto;
import java.time.Duration;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletionException;

/** Makes typed errors of statuses, of failures inside a stream, and of the client's own refusals. */
public final class Errors {
    private static final Set<Status.Code> INCONCLUSIVE = EnumSet.of(
            Status.Code.UNAVAILABLE,
            Status.Code.INTERNAL,
            Status.Code.UNKNOWN,
            Status.Code.CANCELLED,
            Status.Code.DEADLINE_EXCEEDED);

    private Errors() {}

    public static EbbException invalid(String message) {
        return local(Status.Code.INVALID_ARGUMENT, "INVALID_OPERATION", message, null);
    }

    public static EbbException codecFailed(String job, Throwable cause) {
        return local(
                Status.Code.INVALID_ARGUMENT,
                "CODEC_FAILED",
                "The codec could not " + job + ": " + cause.getMessage(),
                cause);
    }

    public static EbbException of(Failure failure) {
        Status.Code code = Status.fromCodeValue(failure.getCode()).getCode();
        return new EbbException(code, failure.getReason(), failure.getMessage(), failure.getMetadataMap(), false, null);
    }

    /** A status without ErrorInfo, such as a lost connection's, has its code's name as its reason. */
    static EbbException of(Status status, Metadata trailers) {
        ErrorInfo info = errorInfoIn(status, trailers)
                .orElse(ErrorInfo.newBuilder()
                        .setReason(status.getCode().name())
                        .build());
        String message = Objects.requireNonNullElse(status.getDescription(), info.getReason());
        if (status.getCause() != null) {
            message += ": " + status.getCause().getMessage();
        }
        return new EbbException(
                status.getCode(), info.getReason(), message, info.getMetadataMap(), false, status.getCause());
    }

    public static EbbException closed(String message) {
        return local(Status.Code.FAILED_PRECONDITION, "CLOSED", message, null);
    }

    static EbbException conflict(String message) {
        return local(Status.Code.FAILED_PRECONDITION, "TRANSACTION_CONFLICT", message, null);
    }

    static EbbException noTurn(Duration timeout) {
        return local(
                Status.Code.DEADLINE_EXCEEDED,
                "DEADLINE_EXCEEDED",
                "The transaction did not start, since an earlier one has run for over " + timeout.toMillis()
                        + " ms. If that one waits for this one, they are nested, which cannot work.",
                null);
    }

    static EbbException late(String state) {
        return local(
                Status.Code.FAILED_PRECONDITION,
                "LATE_WRITE",
                "A write to state \"" + state
                        + "\" was dropped, as its entry would already have expired in event time, or no window takes it. To accept that, look at the write's result.",
                null);
    }

    /** Reports writes that nobody waited for, under the reason of one of them. */
    static EbbException unseen(String preamble, long count, EbbException example, Map<String, String> metadata) {
        Map<String, String> all = new HashMap<>(example.metadata());
        all.putAll(metadata);
        all.put("unseen_writes", Long.toString(count));
        String summary = count == 1
                ? "A write that nobody waited for failed or was late: "
                : count + " writes that nobody waited for failed or were late. One of them: ";
        return new EbbException(
                example.code(), example.reason(), preamble + summary + example.getMessage(), all, false, example);
    }

    /** What the caller's own code threw becomes the cause of an error with the reason UNKNOWN. */
    static EbbException typed(Throwable error) {
        Throwable cause = error instanceof CompletionException && error.getCause() != null ? error.getCause() : error;
        return EbbException.in(cause).orElseGet(() -> local(Status.Code.UNKNOWN, "UNKNOWN", cause.toString(), cause));
    }

    static EbbException unavailable(String message, Throwable cause) {
        return local(Status.Code.UNAVAILABLE, "UNAVAILABLE", message, cause);
    }

    static EbbException overdue(Duration timeout) {
        return local(
                Status.Code.DEADLINE_EXCEEDED,
                "DEADLINE_EXCEEDED",
                "The server gave no answer in " + timeout.toMillis() + " ms.",
                null);
    }

    public static EbbException tooLarge(String what, long sizeBytes, long limitBytes) {
        return local(
                Status.Code.INVALID_ARGUMENT,
                "TOO_LARGE",
                "The " + what + " takes " + sizeBytes + " bytes, and the limit is " + limitBytes + ".",
                null);
    }

    static EbbException tooManyPending(long limitBytes) {
        return local(
                Status.Code.RESOURCE_EXHAUSTED,
                "LIMIT_REACHED",
                "Over " + limitBytes
                        + " bytes of operations await an answer, so this one was not sent. Wait for some before you start more.",
                null);
    }

    /** The error as a write that was sent meets it: marked if the write may still have been stored. */
    static EbbException ofSentWrite(EbbException error) {
        return INCONCLUSIVE.contains(error.code()) && !isOrderlyShutdown(error) ? withUnknownOutcome(error) : error;
    }

    static EbbException withUnknownOutcome(EbbException error) {
        return new EbbException(
                error.code(), error.reason(), error.getMessage(), error.metadata(), true, error.getCause());
    }

    /** Such a server has answered all that it ran. */
    static boolean isOrderlyShutdown(EbbException error) {
        return error.reason().equals("SHUTTING_DOWN");
    }

    private static EbbException local(Status.Code code, String reason, String message, Throwable cause) {
        return new EbbException(code, reason, message, Map.of(), false, cause);
    }

    private static Optional<ErrorInfo> errorInfoIn(Status status, Metadata trailers) {
        try {
            for (Any detail :
                    StatusProto.fromStatusAndTrailers(status, trailers).getDetailsList()) {
                if (detail.is(ErrorInfo.class)) {
                    return Optional.of(detail.unpack(ErrorInfo.class));
                }
            }
            return Optional.empty();
        } catch (InvalidProtocolBufferException | IllegalArgumentException unreadable) {
            return Optional.empty();
        }
    }
}
