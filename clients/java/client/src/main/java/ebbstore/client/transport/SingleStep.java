package ebbstore.client.transport;

import ebbstore.v1.Operation;
import ebbstore.v1.Outcome;
import ebbstore.v1.Result;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** An operation with a future of its own. */
final class SingleStep<T> extends Step {
    final StreamFuture<T> future;
    private final Function<Result, T> reader;
    private final UnseenWrites unseen;
    private volatile boolean isSettled;
    private volatile CompletableFuture<Void> settled;

    SingleStep(Operation operation, Function<Result, T> reader, StreamFuture<T> future, UnseenWrites unseen) {
        super(operation);
        this.reader = reader;
        this.future = future;
        this.unseen = unseen;
    }

    @Override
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

    @Override
    Throwable noteFailure(Throwable error) {
        return isWrite() ? unseen.addFailure(future, error) : error;
    }

    @Override
    void fail(Throwable error) {
        future.completeExceptionally(error);
        announce();
    }

    @Override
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
