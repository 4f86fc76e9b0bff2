package ebbstore.client.transport;

import ebbstore.v1.Operation;
import ebbstore.v1.Outcome;
import ebbstore.v1.Result;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** An operation that waits for its result. */
final class Step<T> {
    /** About what a waiting operation takes on the heap, besides its bytes. */
    private static final int OVERHEAD_BYTES = 400;

    final Operation operation;
    final StreamFuture<T> future;
    final long startedAtNanos = System.nanoTime();
    private final Function<Result, T> reader;
    private final UnseenWrites unseen;
    private volatile boolean isSettled;
    private volatile CompletableFuture<Void> settled;

    Step(Operation operation, Function<Result, T> reader, StreamFuture<T> future, UnseenWrites unseen) {
        this.operation = operation;
        this.reader = reader;
        this.future = future;
        this.unseen = unseen;
    }

    int weightBytes() {
        return operation.getSerializedSize() + OVERHEAD_BYTES;
    }

    boolean isWrite() {
        return isWrite(operation);
    }

    static boolean isWrite(Operation operation) {
        return switch (operation.getActionCase()) {
            case GET, RANGE, EXPECT, POLL_EVENTS -> false;
            default -> true;
        };
    }

    void succeed(Result result) {
        if (result.getOutcome() == Outcome.OUTCOME_LATE) {
            unseen.addLate(future, operation.getState());
        }
        try {
            future.complete(reader.apply(result));
        } catch (RuntimeException | Error error) {
            // The steps after this one still need their results, whatever a codec throws.
            future.completeExceptionally(error);
        }
        announce();
    }

    /** Counts a write as unseen, and gives the error to {@link #fail} it with. */
    Throwable noteFailure(Throwable error) {
        return isWrite() ? unseen.addFailure(future, error) : error;
    }

    void fail(Throwable error) {
        future.completeExceptionally(error);
        announce();
    }

    /** Unlike its future, which the caller can cancel, this completes only when the step is over. */
    synchronized CompletableFuture<Void> whenSettled(OperationStream<?, ?> stream) {
        if (settled == null) {
            settled = new StreamFuture<>(stream);
        }
        if (isSettled) {
            settled.complete(null);
        }
        return settled.copy();
    }

    private void announce() {
        isSettled = true;
        if (settled != null) {
            settled.complete(null);
        }
    }
}
