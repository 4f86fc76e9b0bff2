package ebbstore.client;

import com.google.protobuf.ByteString;
import ebbstore.v1.Expect;
import ebbstore.v1.Get;
import ebbstore.v1.Put;
import ebbstore.v1.Remove;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** One key's map. */
public final class MapState<K, V> implements State {
    private final StateAccess access;
    private final MapStateDescriptor<K, V> descriptor;

    MapState(StateAccess access, MapStateDescriptor<K, V> descriptor) {
        this.access = access;
        this.descriptor = descriptor;
    }

    public CompletableFuture<Optional<V>> get(K mapKey) {
        return read(mapKey, entry -> Codecs.decodeNonNull(descriptor.valueCodec, entry.getValue()));
    }

    /** The value with its timestamp and deadline. */
    public CompletableFuture<Optional<Entry<V>>> entry(K mapKey) {
        return read(mapKey, stored -> {
            Entry<Map.Entry<K, V>> entry = descriptor.entryOf(stored);
            return new Entry<>(entry.value().getValue(), entry.timestampMs(), entry.expiresAtMs());
        });
    }

    /** A read like {@link #get}, so it can renew the entry. */
    public CompletableFuture<Boolean> contains(K mapKey) {
        return read(mapKey, Function.identity()).thenApply(Optional::isPresent);
    }

    /** It renews nothing. */
    public CompletableFuture<Boolean> isEmpty() {
        return new Range<>(access.peeking(), descriptor, range -> {})
                .limit(1)
                .toList()
                .thenApply(List::isEmpty);
    }

    /** All the entries at once, in order. */
    public CompletableFuture<List<Map.Entry<K, V>>> entries() {
        return range().values();
    }

    public CompletableFuture<List<K>> keys() {
        return entries().thenApply(entries -> Messages.listOf(entries, Map.Entry::getKey));
    }

    public CompletableFuture<List<V>> values() {
        return entries().thenApply(entries -> Messages.listOf(entries, Map.Entry::getValue));
    }

    /** The entries, to be counted or read in parts. */
    public Range<Map.Entry<K, V>> range() {
        return range(null, null);
    }

    /**
     * Those with {@code from <= map key < to}, by the encoded bytes. A null bound is open.
     *
     * @throws IllegalArgumentException for a bound on keys whose codec keeps no order, such as JSON
     */
    public Range<Map.Entry<K, V>> range(K from, K to) {
        if ((from != null || to != null) && !descriptor.keyCodec.keepsOrder()) {
            throw new IllegalArgumentException(
                    "The keys of map \"" + descriptor.getName()
                            + "\" have a codec that keeps no order, so a range cannot have bounds. Use Codecs.int64(), timestamp(), string() or bytes() for them.");
        }
        Optional<ByteString> fromKey = Optional.ofNullable(from).map(this::keyOf);
        Optional<ByteString> toKey = Optional.ofNullable(to).map(this::keyOf);
        return new Range<>(access, descriptor, range -> {
            fromKey.ifPresent(range::setFromMapKey);
            toKey.ifPresent(range::setToMapKey);
        });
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

    public CompletableFuture<Void> remove(K mapKey) {
        return access.run(
                operation -> operation.setRemove(Remove.newBuilder().setMapKey(keyOf(mapKey))), Messages::nothing);
    }

    /** Fails with {@code EXPECTATION_FAILED} unless the entry holds the value's bytes. */
    public CompletableFuture<Void> expect(K mapKey, V value) {
        return access.expect(() ->
                Expect.newBuilder().setMapKey(keyOf(mapKey)).setValue(Codecs.encode(descriptor.valueCodec, value)));
    }

    public CompletableFuture<Void> expectAbsent(K mapKey) {
        return access.expect(() -> Expect.newBuilder().setMapKey(keyOf(mapKey)));
    }

    @Override
    public CompletableFuture<Void> clear() {
        return access.clear();
    }

    private <T> CompletableFuture<Optional<T>> read(K mapKey, Function<ebbstore.v1.Entry, T> reader) {
        return access.get(() -> Get.newBuilder().setMapKey(keyOf(mapKey)).build(), reader);
    }

    private Put.Builder putOf(K mapKey, V value) {
        return Put.newBuilder().setMapKey(keyOf(mapKey)).setValue(Codecs.encode(descriptor.valueCodec, value));
    }

    private ByteString keyOf(K mapKey) {
        return Codecs.encode(descriptor.keyCodec, mapKey);
    }
}
