package ebbstore.client.worker;

import static ebbstore.client.worker.CurrentCall.join;
import static ebbstore.client.worker.CurrentCall.withFullResult;

import ebbstore.client.KeyContext;
import ebbstore.client.MapStateDescriptor;
import ebbstore.client.Outcome;
import java.util.Map;

/** The current key's map, or the store's if it is a broadcast state. */
public final class MapState<K, V> extends AbstractMapState<K, V, ebbstore.client.MapState<K, V>, MapState<K, V>> {
    MapState(KeyContext scope, MapStateDescriptor<K, V> descriptor) {
        super(scope, descriptor, other -> new MapState<>(other, descriptor));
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
}
