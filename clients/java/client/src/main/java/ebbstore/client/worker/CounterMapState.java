package ebbstore.client.worker;

import static ebbstore.client.worker.CurrentCall.join;
import static ebbstore.client.worker.CurrentCall.withFullResult;

import ebbstore.client.CounterMapStateDescriptor;
import ebbstore.client.KeyContext;

/** The current key's map of counters. */
public final class CounterMapState<K, N>
        extends AbstractMapState<K, N, ebbstore.client.CounterMapState<K, N>, CounterMapState<K, N>> {
    CounterMapState(KeyContext scope, CounterMapStateDescriptor<K, N> descriptor) {
        super(scope, descriptor, other -> new CounterMapState<>(other, descriptor));
    }

    public void add(K mapKey, N term) {
        join(handle.add(mapKey, term));
    }

    /** Waits for the entry's new number, which is null if the write was late in event time. */
    public N addAndGet(K mapKey, N term) {
        return withFullResult(() -> handle.add(mapKey, term)).orElse(null);
    }
}
