package ebbstore.client;

import com.google.protobuf.ByteString;
import ebbstore.client.transport.Connection;
import ebbstore.client.transport.OwnStream;
import ebbstore.client.transport.Pipeline;
import ebbstore.client.transport.SnapshotUpload;
import ebbstore.v1.OwnRequest;
import ebbstore.v1.SnapshotRequest;
import ebbstore.v1.SnapshotServiceGrpc;
import ebbstore.v1.StateServiceGrpc;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** A connection to an ebbstore server. It is safe to share among threads, and reconnects by itself. */
public final class EbbClient implements AutoCloseable {
    private final Connection connection;
    /** One for each store, so that its operations keep their order however often it is opened. */
    private final Map<String, Pipeline> pipelines;

    private EbbClient(Connection connection, Map<String, Pipeline> pipelines) {
        this.connection = connection;
        this.pipelines = pipelines;
    }

    /** The address is {@code host:port} or {@code unix:PATH}. The first call makes the connection. */
    public static EbbClient connect(String address) {
        return connect(address, ClientOptions.newBuilder().build());
    }

    public static EbbClient connect(String address, ClientOptions options) {
        return new EbbClient(new Connection(address, options), new ConcurrentHashMap<>());
    }

    /**
     * This same client, with a timeout on each call made through the view, the long ones included. Operations on
     * state keep the timeout of the {@link ClientOptions}.
     */
    public EbbClient withTimeout(Duration timeout) {
        return new EbbClient(connection.withTimeout(Durations.positive("timeout", timeout)), pipelines);
    }

    /** Creates the store and the states that are missing. It is safe to repeat. */
    public CompletableFuture<Store> open(String store, StateDescriptor<?, ?, ?>... states) {
        return open(store, OpenOptions.defaults(), states);
    }

    public CompletableFuture<Store> open(String store, OpenOptions options, StateDescriptor<?, ?, ?>... states) {
        return connection.unary(
                StateServiceGrpc.getOpenMethod(),
                options.openRequest(store, states),
                Connection.Kind.WRITE,
                response -> new Store(connection, pipelineOf(store), store, response.getCreated()));
    }

    /** Opens the store as its only writer, and fences the previous one. */
    public CompletableFuture<Owner> own(String store, StateDescriptor<?, ?, ?>... states) {
        return own(store, OpenOptions.defaults(), states);
    }

    public CompletableFuture<Owner> own(String store, OpenOptions options, StateDescriptor<?, ?, ?>... states) {
        OwnRequest request = options.ownRequest(store, states);
        OwnStream stream = new OwnStream(connection);
        return stream.claim(request, claim -> new Owner(connection, stream, request, claim));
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

    /** Waits for the operations under way on stores, and cancels all else. */
    @Override
    public void close() {
        pipelines.values().stream().map(Pipeline::close).toList().forEach(CompletableFuture::join);
        connection.close();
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
