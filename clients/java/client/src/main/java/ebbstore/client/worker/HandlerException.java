package ebbstore.client.worker;

import ebbstore.client.Internals;
import ebbstore.v1.CallFailure;
import java.util.Optional;
import java.util.OptionalLong;

/** A handler failed, so nothing since the last commit was kept. The cause is what it threw, or the server's refusal. */
public final class HandlerException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final CallFailure failure;

    HandlerException(CallFailure failure, Throwable cause) {
        super("Handling " + failure.getSubject() + " failed: " + Call.messageOf(cause), cause);
        this.failure = failure;
    }

    /** Empty for a timer, an expiry or a window. */
    public Optional<String> input() {
        return failure.hasInput() ? Optional.of(failure.getInput()) : Optional.empty();
    }

    public OptionalLong offset() {
        return Internals.optional(failure.hasOffset(), failure.getOffset());
    }
}
