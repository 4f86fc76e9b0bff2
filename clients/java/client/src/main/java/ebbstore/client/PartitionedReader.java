package ebbstore.client;

import ebbstore.client.transport.Lookups;
import ebbstore.v1.Get;
import ebbstore.v1.LookupRequest;
import ebbstore.v1.Operation;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.IntFunction;

/**
 * Peeks at the keys of a partitioned job, wherever its stores now are. It asks all servers at once, and for each key
 * believes the one with the latest owner. It is immutable, and safe to share among threads.
 */
public final class PartitionedReader {
    /**
     * What a key holds.
     *
     * @param asOfMs the time that it was read as of. It is empty for state in event time before the first watermark.
     */
    public record Answer<T>(Optional<T> value, OptionalLong asOfMs) {}

    private final Lookups lookups;
    /** Has the namespace and the event time. */
    private final Operation scope;

    private PartitionedReader(Lookups lookups, Operation scope) {
        this.lookups = lookups;
        this.scope = scope;
    }

    /**
     * @param clients one for each server
     * @param stores the store of each partition, in order
     */
    public static PartitionedReader of(
            List<EbbClient> clients, List<String> stores, RestoreOptions.Partitioner partitioner) {
        if (clients.isEmpty() || stores.isEmpty()) {
            throw new IllegalArgumentException("A reader needs at least one client and one store.");
        }
        LookupRequest job = LookupRequest.newBuilder()
                .addAllStores(stores)
                .setPartitioner(partitioner.message)
                .build();
        return new PartitionedReader(
                new Lookups(Messages.listOf(clients, client -> client.connection), job),
                Operation.getDefaultInstance());
    }

    /** A view that reads state in event time as of this time, instead of each store's event clock. */
    public PartitionedReader at(long eventTimeMs) {
        return new PartitionedReader(
                lookups, scope.toBuilder().setEventTimeMs(eventTimeMs).build());
    }

    public PartitionedReader inNamespace(Bytes namespace) {
        return new PartitionedReader(
                lookups, scope.toBuilder().setNamespace(namespace.content).build());
    }

    /** The answers in the order of the keys. It fails if no server answers for one of them. */
    public <T> CompletableFuture<List<Answer<T>>> getMany(
            StateDeclaration<? extends SingleEntryState<T>, T> state, List<String> keys) {
        return getManyByBytes(state, Messages.listOf(keys, Bytes::of));
    }

    public <T> CompletableFuture<List<Answer<T>>> getManyByBytes(
            StateDeclaration<? extends SingleEntryState<T>, T> state, List<Bytes> keys) {
        return lookUp(state, keys, index -> Get.getDefaultInstance(), state::contentOf);
    }

    /** For each key, the entry under the map key at the same index. */
    public <K, V> CompletableFuture<List<Answer<V>>> getMany(
            AbstractMapStateDescriptor<?, K, V, ?> map, List<String> keys, List<K> mapKeys) {
        return getManyByBytes(map, Messages.listOf(keys, Bytes::of), mapKeys);
    }

    public <K, V> CompletableFuture<List<Answer<V>>> getManyByBytes(
            AbstractMapStateDescriptor<?, K, V, ?> map, List<Bytes> keys, List<K> mapKeys) {
        if (keys.size() != mapKeys.size()) {
            throw new IllegalArgumentException("There are " + keys.size() + " keys and " + mapKeys.size()
                    + " map keys. Give one map key for each key.");
        }
        List<Get> gets = Messages.listOf(
                mapKeys,
                mapKey -> Get.newBuilder()
                        .setMapKey(Codecs.encode(map.keyCodec, mapKey))
                        .build());
        return lookUp(map, keys, gets::get, map::valueOf);
    }

    private <T> CompletableFuture<List<Answer<T>>> lookUp(
            StateDeclaration<?, ?> state,
            List<Bytes> keys,
            IntFunction<Get> getAt,
            Function<ebbstore.v1.Entry, T> content) {
        Operation.Builder operation =
                scope.toBuilder().setState(state.getName()).setDeclared(state.declared());
        List<Operation> operations = new ArrayList<>(keys.size());
        for (Bytes key : keys) {
            operations.add(operation
                    .setKey(key.content)
                    .setGet(getAt.apply(operations.size()))
                    .build());
        }
        return lookups.run(operations)
                .thenApply(results -> Messages.listOf(
                        results,
                        result -> new Answer<>(
                                Messages.entryIn(result).map(entry -> Codecs.nonNull(content.apply(entry))),
                                Messages.asOfIn(result))));
    }
}
