package ebbstore.client;

import ebbstore.client.transport.BatchRunner;
import ebbstore.client.transport.Connection;
import ebbstore.client.transport.Pipeline;
import ebbstore.client.transport.Runner;
import ebbstore.v1.Operation;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** A store that anyone may write to. Each operation stands alone, and is on disk when its future completes. */
public final class Store extends Operations {
    private final Connection connection;
    private final Pipeline pipeline;
    private final String name;
    private final boolean wasCreated;

    Store(Connection connection, Pipeline pipeline, String name, boolean wasCreated, List<Operation> pollChecks) {
        this(connection, pipeline, pipeline, name, wasCreated, pollChecks);
    }

    Store(
            Connection connection,
            Pipeline pipeline,
            Runner runner,
            String name,
            boolean wasCreated,
            List<Operation> pollChecks) {
        super(runner, pollChecks);
        this.connection = connection;
        this.pipeline = pipeline;
        this.name = name;
        this.wasCreated = wasCreated;
    }

    public String name() {
        return name;
    }

    /** Whether opening it created it. */
    public boolean wasCreated() {
        return wasCreated;
    }

    public Batch newBatch() {
        return new Batch(new BatchRunner(pipeline), connection, this);
    }

    /**
     * Completes once every operation and batch started so far has its answer. Fails if a write failed or was late, and
     * nobody has looked at its future. The other writes stand.
     */
    public CompletableFuture<Void> flush() {
        return pipeline.flush();
    }

    /** The committed offsets, by source. */
    public CompletableFuture<Map<String, Long>> positions() {
        return new Admin(connection).describeStore(name).thenApply(StoreInfo::positions);
    }

    /** Peeks at the committed entries of all keys, in no promised order of keys. */
    public <T> Pages<KeyedEntry<T>> scan(StateDeclaration<?, T> state) {
        return scan(state, Bytes.EMPTY);
    }

    public <T> Pages<KeyedEntry<T>> scan(StateDeclaration<?, T> state, Bytes keyPrefix) {
        return CommittedView.scan(connection, name, state, keyPrefix);
    }

    /**
     * Calls the listener whenever a poll has something to give. Cancel the future to stop. It fails if the connection
     * is lost.
     */
    public CompletableFuture<Void> watchEvents(Runnable listener) {
        return CommittedView.watch(connection, name, listener);
    }
}
