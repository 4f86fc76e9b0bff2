package ebbstore.client.transport;

import ebbstore.v1.Operation;
import ebbstore.v1.Result;
import java.util.concurrent.CompletableFuture;

/** An operation that waits for its result. */
abstract class Step {
    /** About what a waiting operation takes on the heap, besides its bytes. */
    private static final int OVERHEAD_BYTES = 400;

    final Operation operation;
    /** When its stream queued it. */
    long startedAtNanos;

    Step(Operation operation) {
        this.operation = operation;
    }

    final int weightBytes() {
        return operation.getSerializedSize() + OVERHEAD_BYTES;
    }

    final boolean isWrite() {
        return isWrite(operation);
    }

    static boolean isWrite(Operation operation) {
        return switch (operation.getActionCase()) {
            case GET, RANGE, EXPECT, POLL_EVENTS -> false;
            default -> true;
        };
    }

    abstract void succeed(Result result);

    /** Counts a write as unseen, and gives the error to {@link #fail} it with. It runs none of the caller's code. */
    abstract Throwable noteFailure(Throwable error);

    abstract void fail(Throwable error);

    /** Unlike the caller's future, which can be cancelled, this completes only when the step is over. */
    abstract CompletableFuture<Void> whenSettled(OperationStream<?, ?> stream);
}
