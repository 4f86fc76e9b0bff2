package ebbstore.client;

import io.grpc.Status;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;

/** Why an operation or a call failed. */
public class EbbException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final Status.Code code;
    private final String reason;
    private final TreeMap<String, String> metadata;
    private final boolean isOutcomeUnknown;

    public EbbException(
            Status.Code code,
            String reason,
            String message,
            Map<String, String> metadata,
            boolean isOutcomeUnknown,
            Throwable cause) {
        super(message, cause);
        this.code = code;
        this.reason = reason;
        this.metadata = new TreeMap<>(metadata);
        this.isOutcomeUnknown = isOutcomeUnknown;
    }

    /** Finds it under the wrappers that futures add. */
    public static Optional<EbbException> in(Throwable thrown) {
        Throwable cause = thrown;
        while (cause instanceof CompletionException || cause instanceof ExecutionException) {
            cause = cause.getCause();
        }
        return cause instanceof EbbException error ? Optional.of(error) : Optional.empty();
    }

    public static boolean hasReason(Throwable thrown, String reason) {
        return in(thrown).filter(error -> error.reason.equals(reason)).isPresent();
    }

    public Status.Code code() {
        return code;
    }

    /** Stable, and in upper snake case, such as {@code FENCED}. */
    public String reason() {
        return reason;
    }

    public Map<String, String> metadata() {
        return Collections.unmodifiableMap(metadata);
    }

    /** The write may or may not have been stored. Read before you repeat an add. */
    public boolean isOutcomeUnknown() {
        return isOutcomeUnknown;
    }

    @Override
    public String toString() {
        return EbbException.class.getName() + ": " + reason + ": " + getMessage();
    }
}
