package ebbstore.client;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** One key's map of counters. */
public final class CounterMapState<K, N> extends AbstractMapState<K, N> {
    private final Fold.OnServer<N, N> fold;

    CounterMapState(StateAccess access, CounterMapStateDescriptor<K, N> descriptor, Fold.OnServer<N, N> fold) {
        super(access, descriptor);
        this.fold = fold;
    }

    @Override
    public CompletableFuture<Optional<N>> get(K mapKey) {
        return access.get(() -> getOf(mapKey), fold::resultOf);
    }

    /** Gives the entry's new number, which is empty only if the write was late in event time. */
    public CompletableFuture<Optional<N>> add(K mapKey, N term) {
        return access.write(
                operation ->
                        operation.setAdd(fold.writer().apply(term).toBuilder().setMapKey(keyOf(mapKey))),
                result -> Messages.entryIn(result).map(fold::resultOf));
    }
}
