package ebbstore.client.transport;

import ebbstore.client.EbbException;
import java.util.concurrent.CompletionException;

/**
 * Errors that tell when they are passed on. CompletableFuture.allOf and anyOf call no method of the futures that they
 * combine, so only the error can tell that the caller has learned of it that way.
 */
final class WatchedErrors {
    private WatchedErrors() {}

    static Throwable copyOf(Throwable error, Runnable onRead) {
        if (error instanceof EbbException bare) {
            return new Bare(bare, onRead);
        }
        return error instanceof CompletionException wrapped ? new Wrapped(wrapped, onRead) : error;
    }

    /** A dependent future wraps it in a CompletionException, which reads its message. */
    private static final class Bare extends EbbException {
        private static final long serialVersionUID = 1;

        private final transient Runnable onRead;

        Bare(EbbException error, Runnable onRead) {
            super(
                    error.code(),
                    error.reason(),
                    error.getMessage(),
                    error.metadata(),
                    error.isOutcomeUnknown(),
                    error.getCause());
            this.onRead = onRead;
        }

        @Override
        public String getMessage() {
            tell(onRead);
            return super.getMessage();
        }
    }

    /** A dependent future passes it on as it is, and whoever handles it asks for its cause. */
    private static final class Wrapped extends CompletionException {
        private static final long serialVersionUID = 1;

        private final transient Runnable onRead;

        Wrapped(CompletionException error, Runnable onRead) {
            super(error.getMessage(), error.getCause());
            this.onRead = onRead;
        }

        @Override
        public Throwable getCause() {
            tell(onRead);
            return super.getCause();
        }

        @Override
        public String toString() {
            return CompletionException.class.getName() + ": " + getMessage();
        }
    }

    /** An error that was deserialized has nobody to tell. */
    private static void tell(Runnable onRead) {
        if (onRead != null) {
            onRead.run();
        }
    }
}
