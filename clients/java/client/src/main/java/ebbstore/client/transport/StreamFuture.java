package ebbstore.client.transport;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * The future that a caller gets. It notes whether anyone looks at it, and runs its callbacks in the scope of the
 * transaction that made it. It refuses a wait on the thread that has to deliver its result, which could only hang.
 */
final class StreamFuture<T> extends CompletableFuture<T> {
    private final OperationStream<?, ?> stream;
    private final TransactionScope scope = TransactionScope.current();
    private volatile boolean isSeen;
    private volatile Runnable onSeen;

    StreamFuture(OperationStream<?, ?> stream) {
        this.stream = stream;
    }

    boolean isSeen() {
        return isSeen;
    }

    /** Runs the action, perhaps more than once, as soon as someone has waited for this future or chained to it. */
    void whenSeen(Runnable action) {
        onSeen = action;
        if (isSeen) {
            action.run();
        }
    }

    /** Passes on the outcome of another future. */
    void settle(T value, Throwable error) {
        if (error == null) {
            complete(value);
        } else {
            completeExceptionally(error);
        }
    }

    @Override
    public boolean complete(T value) {
        return TransactionScope.within(scope, () -> super.complete(value));
    }

    @Override
    public boolean completeExceptionally(Throwable error) {
        return TransactionScope.within(scope, () -> super.completeExceptionally(error));
    }

    /** It is called when an Async stage is added, so on the thread of the code that adds it. */
    @Override
    public Executor defaultExecutor() {
        TransactionScope callers = TransactionScope.current();
        Executor pool = super.defaultExecutor();
        return callers == null
                ? pool
                : task -> pool.execute(() -> TransactionScope.within(callers, () -> {
                    task.run();
                    return null;
                }));
    }

    /** It is called for each stage that is chained to this future. */
    @Override
    public <U> CompletableFuture<U> newIncompleteFuture() {
        markSeen();
        return new StreamFuture<>(stream);
    }

    /** It is called when a stage of another future, such as thenCompose, takes this one. */
    @Override
    public CompletableFuture<T> toCompletableFuture() {
        markSeen();
        return this;
    }

    @Override
    public T getNow(T valueIfAbsent) {
        if (isDone()) {
            markSeen();
        }
        return super.getNow(valueIfAbsent);
    }

    @Override
    public boolean isCompletedExceptionally() {
        boolean hasFailed = super.isCompletedExceptionally();
        if (hasFailed) {
            markSeen();
        }
        return hasFailed;
    }

    @Override
    public T join() {
        beforeWait();
        return super.join();
    }

    @Override
    public T get() throws InterruptedException, ExecutionException {
        beforeWait();
        return super.get();
    }

    @Override
    public T get(long timeout, TimeUnit unit) throws InterruptedException, ExecutionException, TimeoutException {
        beforeWait();
        return super.get(timeout, unit);
    }

    private void beforeWait() {
        if (stream.isDeliveringHere() && !isDone()) {
            throw new IllegalStateException(
                    "A callback cannot wait for another result of the same store. Chain it with thenCompose, or use an Async stage. The operation still runs.");
        }
        markSeen();
    }

    private void markSeen() {
        isSeen = true;
        Runnable action = onSeen;
        if (action != null) {
            action.run();
        }
    }
}
