package ebbstore.client;

import ebbstore.client.transport.Connection;
import ebbstore.client.transport.Pipeline;
import ebbstore.client.transport.ReadOnlyRunner;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** A store that another process writes. Reads renew and remove nothing, and a write fails with {@code INVALID_OPERATION}. */
public final class ReadOnlyStore {
    private final Store store;

    ReadOnlyStore(Connection connection, Pipeline pipeline, String name) {
        store = new Store(connection, pipeline, new ReadOnlyRunner(pipeline), name, false, List.of());
    }

    public String name() {
        return store.name();
    }

    public KeyContext key(String key) {
        return store.key(key);
    }

    public KeyContext key(Bytes key) {
        return store.key(key);
    }

    public KeyContext unkeyed() {
        return store.unkeyed();
    }

    public <T> CompletableFuture<List<Optional<T>>> getMany(ValueStateDescriptor<T> state, List<String> keys) {
        return store.getMany(state, keys);
    }

    public <T> CompletableFuture<List<Optional<T>>> getManyIn(ValueStateDescriptor<T> state, List<KeyContext> keys) {
        return store.getManyIn(state, keys);
    }

    public <T> Pages<KeyedEntry<T>> scan(StateDeclaration<?, T> state, Bytes keyPrefix) {
        return store.scan(state, keyPrefix);
    }

    public CompletableFuture<Map<String, Long>> positions() {
        return store.positions();
    }
}
