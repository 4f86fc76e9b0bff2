package ebbstore.client;

import ebbstore.v1.Expect;
import ebbstore.v1.Put;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** One key's map. */
public final class MapState<K, V> extends AbstractMapState<K, V> {
    private final Codec<V> valueCodec;

    MapState(StateAccess access, MapStateDescriptor<K, V> descriptor, Codec<V> valueCodec) {
        super(access, descriptor);
        this.valueCodec = valueCodec;
    }

    @Override
    public CompletableFuture<Optional<V>> get(K mapKey) {
        return access.get(() -> getOf(mapKey), entry -> Codecs.decodeNonNull(valueCodec, entry.getValue()));
    }

    public CompletableFuture<Outcome> put(K mapKey, V value) {
        return access.put(() -> putOf(mapKey, value));
    }

    /** Leaves a live entry as it is. */
    public CompletableFuture<Outcome> putIfAbsent(K mapKey, V value) {
        return access.put(() -> putOf(mapKey, value).setIfAbsent(true));
    }

    /** Leaves a live entry as it is if its timestamp is later than this write's event time. */
    public CompletableFuture<Outcome> putIfNewer(K mapKey, V value) {
        return access.put(() -> putOf(mapKey, value).setIfNewer(true));
    }

    /** One put for each entry, so it is atomic only in a batch or a transaction. The outcomes are in the map's order. */
    public CompletableFuture<List<Outcome>> putAll(Map<? extends K, ? extends V> entries) {
        List<CompletableFuture<Outcome>> puts = entries.entrySet().stream()
                // The caller gets one future for all, so these must not count as unseen.
                .map(entry -> put(entry.getKey(), entry.getValue()).copy())
                .toList();
        CompletableFuture<List<Outcome>> all = CompletableFuture.allOf(puts.toArray(CompletableFuture<?>[]::new))
                .thenApply(done -> Messages.listOf(puts, CompletableFuture::join));
        return access.asOneWrite(all, outcomes -> outcomes.contains(Outcome.LATE));
    }

    /** Fails with {@code EXPECTATION_FAILED} unless the entry holds the value's bytes. */
    public CompletableFuture<Void> expect(K mapKey, V value) {
        return access.expect(
                () -> Expect.newBuilder().setMapKey(keyOf(mapKey)).setValue(Codecs.encode(valueCodec, value)));
    }

    public CompletableFuture<Void> expectAbsent(K mapKey) {
        return access.expect(() -> Expect.newBuilder().setMapKey(keyOf(mapKey)));
    }

    private Put.Builder putOf(K mapKey, V value) {
        return Put.newBuilder().setMapKey(keyOf(mapKey)).setValue(Codecs.encode(valueCodec, value));
    }
}
