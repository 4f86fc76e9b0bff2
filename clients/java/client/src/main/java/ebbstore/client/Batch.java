package ebbstore.client;

import ebbstore.client.transport.BatchRunner;
import ebbstore.client.transport.Connection;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * Operations that happen all or not at all. Nothing is sent, and so none of their futures completes, until
 * {@link #execute}. A batch reads only the first page of a range.
 */
public final class Batch extends AtomicOperations {
    private final BatchRunner runner;
    private final Connection connection;
    private final Store store;

    Batch(BatchRunner runner, Connection connection, Store store) {
        super(runner, store.pollChecks);
        this.runner = runner;
        this.connection = connection;
        this.store = store;
    }

    /** Runs the batch, after the operations that were started on its store before. */
    public CompletableFuture<Void> execute() {
        return runner.execute(connection, store.name());
    }

    public CompletableFuture<Void> execute(Duration timeout) {
        return runner.execute(connection.withTimeout(Durations.positive("timeout", timeout)), store.name());
    }
}
