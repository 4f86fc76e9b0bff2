package ebbstore.client.worker;

import static ebbstore.client.worker.CurrentCall.join;
import static ebbstore.client.worker.CurrentCall.withFullResult;

import ebbstore.client.Entry;
import ebbstore.client.KeyContext;
import ebbstore.client.MapStateDescriptor;
import ebbstore.client.Outcome;
import ebbstore.client.Range;
import java.util.List;
import java.util.Map;

/** The current key's map, or the store's if it is a broadcast state. */
public final class MapState<K, V> extends ScopedState<ebbstore.client.MapState<K, V>, MapState<K, V>> {
    MapState(KeyContext scope, MapStateDescriptor<K, V> descriptor) {
        super(scope, descriptor, other -> new MapState<>(other, descriptor));
    }

    public V get(K mapKey) {
        return join(handle.get(mapKey)).orElse(null);
    }

    public Entry<V> entry(K mapKey) {
        return join(handle.entry(mapKey)).orElse(null);
    }

    public boolean contains(K mapKey) {
        return join(handle.contains(mapKey));
    }

    public boolean isEmpty() {
        return join(handle.isEmpty());
    }

    public List<Map.Entry<K, V>> entries() {
        return join(handle.entries());
    }

    public List<K> keys() {
        return join(handle.keys());
    }

    public List<V> values() {
        return join(handle.values());
    }

    /** The entries with {@code from <= map key < to}. A null bound is open. It blocks as {@link ListState#range} does. */
    public Range<Map.Entry<K, V>> range(K from, K to) {
        return handle.range(from, to);
    }

    public void put(K mapKey, V value) {
        join(handle.put(mapKey, value));
    }

    public void putAll(Map<? extends K, ? extends V> entries) {
        entries.forEach(this::put);
    }

    public Outcome putIfAbsent(K mapKey, V value) {
        return withFullResult(() -> handle.putIfAbsent(mapKey, value));
    }

    public Outcome putIfNewer(K mapKey, V value) {
        return withFullResult(() -> handle.putIfNewer(mapKey, value));
    }

    public void remove(K mapKey) {
        join(handle.remove(mapKey));
    }
}
