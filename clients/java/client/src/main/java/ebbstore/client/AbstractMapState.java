package ebbstore.client;

import com.google.protobuf.ByteString;
import ebbstore.v1.Get;
import ebbstore.v1.Remove;
import ebbstore.v1.Touch;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** What a map of values and a map of counters can both do. */
public abstract sealed class AbstractMapState<K, V> implements State permits MapState, CounterMapState {
    final StateAccess access;
    private final AbstractMapStateDescriptor<?, K, V, ?> descriptor;

    AbstractMapState(StateAccess access, AbstractMapStateDescriptor<?, K, V, ?> descriptor) {
        this.access = access;
        this.descriptor = descriptor;
    }

    public abstract CompletableFuture<Optional<V>> get(K mapKey);

    /** The value with its timestamp and deadline. */
    public final CompletableFuture<Optional<Entry<V>>> entry(K mapKey) {
        return access.entry(() -> getOf(mapKey), descriptor::valueOf);
    }

    /** A read like {@link #get}, so it can renew the entry. */
    public final CompletableFuture<Boolean> contains(K mapKey) {
        return access.get(() -> getOf(mapKey), Function.identity()).thenApply(Optional::isPresent);
    }

    /** It renews nothing. */
    public final CompletableFuture<Boolean> isEmpty() {
        return new Range<>(access.peeking(), descriptor, range -> {})
                .limit(1)
                .toList()
                .thenApply(List::isEmpty);
    }

    /** All the entries at once, in order. */
    public final CompletableFuture<List<Map.Entry<K, V>>> entries() {
        return range().values();
    }

    public final CompletableFuture<List<K>> keys() {
        return entries().thenApply(entries -> Messages.listOf(entries, Map.Entry::getKey));
    }

    public final CompletableFuture<List<V>> values() {
        return entries().thenApply(entries -> Messages.listOf(entries, Map.Entry::getValue));
    }

    /** The entries, to be counted or read in parts. */
    public final Range<Map.Entry<K, V>> range() {
        return range(null, null);
    }

    /**
     * Those with {@code from <= map key < to}, by the encoded bytes. A null bound is open.
     *
     * @throws IllegalArgumentException for a bound on keys whose codec keeps no order, such as JSON
     */
    public final Range<Map.Entry<K, V>> range(K from, K to) {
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

    public final CompletableFuture<Void> remove(K mapKey) {
        return access.run(
                operation -> operation.setRemove(Remove.newBuilder().setMapKey(keyOf(mapKey))), Messages::nothing);
    }

    /** Renews the entry without reading it. Gives whether there was a live one. */
    public final CompletableFuture<Boolean> touch(K mapKey) {
        return access.touch(() -> Touch.newBuilder().setMapKey(keyOf(mapKey)).build());
    }

    /** Renews a map that expires whole. Gives whether there was a live one. */
    public final CompletableFuture<Boolean> touch() {
        return access.touch(Touch::getDefaultInstance);
    }

    @Override
    public final CompletableFuture<Void> clear() {
        return access.clear();
    }

    final Get getOf(K mapKey) {
        return Get.newBuilder().setMapKey(keyOf(mapKey)).build();
    }

    final ByteString keyOf(K mapKey) {
        return Codecs.encode(descriptor.keyCodec, mapKey);
    }
}
