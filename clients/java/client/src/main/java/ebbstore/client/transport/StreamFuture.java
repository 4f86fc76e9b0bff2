package ebbstore.client.transport;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Refuses a wait on the very thread that would have to deliver the result, which could only hang. */
final class StreamFuture<T> extends CompletableFuture<T> {
    private final OperationStream<?, ?> stream;

    StreamFuture(OperationStream<?, ?> stream) {
        this.stream = stream;
    }

    @Override
    public <U> CompletableFuture<U> newIncompleteFuture() {
        return new StreamFuture<>(stream);
    }

    @Override
    public T join() {
        checkMayWait();
        return super.join();
    }

    @Override
    public T get() throws InterruptedException, ExecutionException {
        checkMayWait();
        return super.get();
    }

    @Override
    public T get(long timeout, TimeUnit unit) throws InterruptedException, ExecutionException, TimeoutException {
        checkMayWait();
        return super.get(timeout, unit);
    }

    private void checkMayWait() {
        if (stream.isDeliveringHere() && !isDone()) {
            throw new IllegalStateException(
                    "A callback cannot wait for another result of the same store. Chain it with thenCompose, or use an Async stage. The operation still runs.");
        }
    }
}
