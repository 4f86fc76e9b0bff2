package ebbstore.kafka;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;

/** Whether a member's run is to end, and the first failure, if there was one. */
final class Ending {
    private final CountDownLatch due = new CountDownLatch(1);
    private final AtomicReference<Throwable> failure = new AtomicReference<>();
    private volatile Runnable listener = () -> {};

    /** It replaces any earlier one, and runs on another thread, since a caller of {@link #stop} may hold a lock. */
    void onDue(Runnable next) {
        listener = next;
    }

    void stop() {
        due.countDown();
        CompletableFuture.runAsync(listener);
    }

    void fail(Throwable error) {
        failure.compareAndSet(null, error);
        stop();
    }

    boolean isDue() {
        return due.getCount() == 0;
    }

    void await(long longestMs) throws InterruptedException {
        due.await(longestMs, TimeUnit.MILLISECONDS);
    }

    void throwFailure() {
        Throwable error = failure.get();
        if (error != null) {
            throw error instanceof RuntimeException unchecked ? unchecked : new CompletionException(error);
        }
    }
}
