package ebbstore.client;

import com.google.protobuf.ByteString;
import ebbstore.client.transport.Connection;
import ebbstore.client.transport.OwnStream;
import ebbstore.client.transport.Pipeline;
import ebbstore.client.transport.SnapshotUpload;
import ebbstore.client.transport.Transactions;
import ebbstore.v1.Operation;
import ebbstore.v1.OwnRequest;
import ebbstore.v1.SnapshotRequest;
import ebbstore.v1.SnapshotServiceGrpc;
import ebbstore.v1.StateServiceGrpc;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** A connection to an ebbstore server. It is safe to share among threads, and reconnects by itself. */
public final class EbbClient implements AutoCloseable {
    final Connection connection;
    /** One for each store, so that its operations keep their order however often it is opened. */
    private final Map<String, Pipeline> pipelines;

    private final Set<Transactions> owners;

    private EbbClient(Connection connection, Map<String, Pipeline> pipelines, Set<Transactions> owners) {
        this.connection = connection;
        this.pipelines = pipelines;
        this.owners = owners;
    }

    /** The address is {@code host:port} or {@code unix:PATH}. The first call makes the connection. */
    public static EbbClient connect(String address) {
        return connect(address, ClientOptions.newBuilder().build());
    }

    public static EbbClient connect(String address, ClientOptions options) {
        return new EbbClient(
                new Connection(address, options), new ConcurrentHashMap<>(), ConcurrentHashMap.newKeySet());
    }

    /**
     * This same client, with a timeout on each call made through the view, the long ones included. Operations on
     * state keep the timeout of the {@link ClientOptions}.
     */
    public EbbClient withTimeout(Duration timeout) {
        return new EbbClient(connection.withTimeout(Durations.positive("timeout", timeout)), pipelines, owners);
    }

    /** Creates the store and the states that are missing. It is safe to repeat. */
    public CompletableFuture<Store> open(String store, StateDeclaration<?, ?>... states) {
        return open(store, OpenOptions.defaults(), states);
    }

    public CompletableFuture<Store> open(String store, OpenOptions options, StateDeclaration<?, ?>... states) {
        List<Operation> pollChecks = Arrays.stream(states)
                .flatMap(state -> state.pollCheck().stream())
                .toList();
        return connection.unary(
                StateServiceGrpc.getOpenMethod(),
                options.openRequest(store, states),
                Connection.Kind.WRITE,
                response -> new Store(connection, pipelineOf(store), store, response.getCreated(), pollChecks));
    }

    /** Creates and changes nothing, and fails if the store or a state is missing. The states need not have their TTLs. */
    public CompletableFuture<ReadOnlyStore> openReadOnly(String store, StateDeclaration<?, ?>... states) {
        return connection.unary(
                StateServiceGrpc.getOpenMethod(),
                OpenOptions.defaults().openRequest(store, states).toBuilder()
                        .setReadOnly(true)
                        .build(),
                Connection.Kind.READ,
                response -> new ReadOnlyStore(connection, pipelineOf(store), store));
    }

    /** Opens the store as its only writer, and fences the previous one. */
    public CompletableFuture<Owner> own(String store, StateDeclaration<?, ?>... states) {
        return own(store, OpenOptions.defaults(), states);
    }

    public CompletableFuture<Owner> own(String store, OpenOptions options, StateDeclaration<?, ?>... states) {
        OwnRequest request = options.ownRequest(store, states);
        OwnStream stream = new OwnStream(connection);
        return stream.claim(request, claim -> {
            Transactions transactions = new Transactions(stream);
            owners.add(transactions);
            stream.ended().whenComplete((none, error) -> owners.remove(transactions));
            return new Owner(connection, stream, transactions, request, claim);
        });
    }

    /** Writes the store, as of one commit, to the sink. It flushes the sink, and leaves it open. */
    public CompletableFuture<Void> snapshot(String store, OutputStream sink) {
        return connection.download(
                SnapshotServiceGrpc.getSnapshotMethod(),
                SnapshotRequest.newBuilder().setStore(store).build(),
                Connection.Kind.LONG_READ,
                response -> write(response.getChunk(), sink),
                () -> null);
    }

    /** Builds a store from one snapshot, or from several one after another. It leaves the source open. */
    public CompletableFuture<Restored> restore(String store, InputStream source) {
        return restore(store, source, RestoreOptions.defaults());
    }

    public CompletableFuture<Restored> restore(String store, InputStream source, RestoreOptions options) {
        return SnapshotUpload.start(
                connection,
                options.targetFor(store),
                source,
                response -> new Restored(response.getEntries(), Messages.offsetsOf(response.getPositionsList())));
    }

    public Admin admin() {
        return new Admin(connection);
    }

    public Checkpoints checkpoints() {
        return new Checkpoints(connection);
    }

    /** Waits for the operations under way, and cancels all else. Throws if a write went wrong unseen. */
    @Override
    public void close() {
        List<CompletableFuture<Void>> endings = Stream.concat(
                        pipelines.values().stream().map(Pipeline::close),
                        owners.stream().map(Transactions::finish))
                .toList();
        List<Throwable> errors = endings.stream()
                .map(ending -> ending.handle((none, error) -> error).join())
                .filter(Objects::nonNull)
                .toList();
        connection.close();
        if (!errors.isEmpty()) {
            EbbException first = EbbException.in(errors.get(0)).orElseThrow();
            errors.stream().skip(1).forEach(first::addSuppressed);
            throw first;
        }
    }

    private Pipeline pipelineOf(String store) {
        return pipelines.computeIfAbsent(store, name -> new Pipeline(connection, name));
    }

    private static void write(ByteString chunk, OutputStream sink) {
        try {
            chunk.writeTo(sink);
            sink.flush();
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
