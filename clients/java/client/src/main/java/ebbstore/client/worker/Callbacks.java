package ebbstore.client.worker;

import ebbstore.client.transport.Threads;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Runs a worker's sinks and hooks in order, on a thread of their own, so that one that hangs can be left behind. */
final class Callbacks {
    interface Action {
        void run() throws Exception;
    }

    /** Fails with the first error of the user's code outside a handler, and completes if the worker is abandoned. */
    final CompletableFuture<Void> halted = new CompletableFuture<>();

    private final ExecutorService thread = Executors.newSingleThreadExecutor(Threads.named("ebbstore-sink"));

    /** The future completes when the action is over, however it ended. Nothing runs once the worker has halted. */
    synchronized CompletableFuture<Void> submit(Action action) {
        if (thread.isShutdown()) {
            return halted;
        }
        return CompletableFuture.runAsync(
                () -> {
                    try {
                        if (!halted.isDone()) {
                            action.run();
                        }
                    } catch (Throwable error) {
                        halted.completeExceptionally(error);
                    }
                },
                thread);
    }

    /** Waits for the first of the futures, or until the worker halts. Throws what made it halt. */
    void awaitAny(CompletableFuture<?> first, CompletableFuture<?> second) throws InterruptedException {
        try {
            CompletableFuture.anyOf(halted, first, second).get();
        } catch (ExecutionException error) {
            throw error.getCause() instanceof RuntimeException cause
                    ? cause
                    : new CompletionException(error.getCause());
        }
    }

    synchronized void close() {
        halted.complete(null);
        thread.shutdownNow();
    }
}
