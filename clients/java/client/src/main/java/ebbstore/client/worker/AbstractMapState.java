package ebbstore.client.worker;

import static ebbstore.client.worker.CurrentCall.join;
import static ebbstore.client.worker.CurrentCall.withFullResult;

import ebbstore.client.Entry;
import ebbstore.client.KeyContext;
import ebbstore.client.Range;
import ebbstore.client.StateDeclaration;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** What a map of values and a map of counters can both do. */
public abstract sealed class AbstractMapState<K, V, H extends ebbstore.client.AbstractMapState<K, V>, S>
        extends ExpiringState<H, S> permits MapState, CounterMapState {
    AbstractMapState(KeyContext scope, StateDeclaration<H, ?> descriptor, Function<KeyContext, S> rebind) {
        super(scope, descriptor, rebind);
    }

    public final V get(K mapKey) {
        return join(handle.get(mapKey)).orElse(null);
    }

    public final Entry<V> entry(K mapKey) {
        return join(handle.entry(mapKey)).orElse(null);
    }

    public final boolean contains(K mapKey) {
        return join(handle.contains(mapKey));
    }

    public final boolean isEmpty() {
        return join(handle.isEmpty());
    }

    public final List<Map.Entry<K, V>> entries() {
        return join(handle.entries());
    }

    public final List<K> keys() {
        return join(handle.keys());
    }

    public final List<V> values() {
        return join(handle.values());
    }

    /** The entries with {@code from <= map key < to}. A null bound is open. It blocks as {@link ListState#range} does. */
    public final Range<Map.Entry<K, V>> range(K from, K to) {
        return handle.range(from, to);
    }

    public final void remove(K mapKey) {
        join(handle.remove(mapKey));
    }

    /** Renews the entry. Waits to tell whether there was a live one. */
    public final boolean touch(K mapKey) {
        return withFullResult(() -> handle.touch(mapKey));
    }

    /** Renews a map that expires whole. Waits to tell whether there was a live one. */
    public final boolean touch() {
        return withFullResult(() -> handle.touch());
    }
}
