package ebbstore.client;

import ebbstore.client.transport.Connection;
import ebbstore.client.transport.Connection.Kind;
import ebbstore.v1.DeleteCheckpointRequest;
import ebbstore.v1.ListCheckpointsRequest;
import ebbstore.v1.PruneCheckpointsRequest;
import ebbstore.v1.PurgeCheckpointsRequest;
import ebbstore.v1.RestoreCheckpointRequest;
import ebbstore.v1.SnapshotServiceGrpc;
import ebbstore.v1.TakeCheckpointRequest;
import ebbstore.v1.VerifyCheckpointRequest;
import ebbstore.v1.VerifyCheckpointResponse;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;

/** The checkpoints in the server's repository. */
public final class Checkpoints {
    /** What pruning keeps. What is empty is as the server is set. */
    public record Retention(OptionalInt count, Optional<Duration> maxAge) {
        public static final Retention OF_SERVER = new Retention(OptionalInt.empty(), Optional.empty());

        public Retention {
            if (count.orElse(0) < 0) {
                throw new IllegalArgumentException("The number of checkpoints to keep cannot be negative.");
            }
        }

        public static Retention last(int count) {
            return new Retention(OptionalInt.of(count), Optional.empty());
        }
    }

    public record Pruned(List<String> ids, long freedBytes) {}

    public record Purged(List<String> ids, long freedBytes, List<String> savepointIds) {}

    private final Connection connection;

    Checkpoints(Connection connection) {
        this.connection = connection;
    }

    public CompletableFuture<Checkpoint> take(String store) {
        return take(TakeCheckpointRequest.newBuilder().setStore(store));
    }

    /** A savepoint is self-contained, and kept until it is deleted. */
    public CompletableFuture<Checkpoint> takeSavepoint(String store) {
        return take(TakeCheckpointRequest.newBuilder().setStore(store).setSavepoint(true));
    }

    /** Those of every store: by store, and oldest first. */
    public Pages<Checkpoint> list() {
        return list("");
    }

    public Pages<Checkpoint> list(String store) {
        return new Pages<>((token, size) -> connection.unary(
                SnapshotServiceGrpc.getListCheckpointsMethod(),
                ListCheckpointsRequest.newBuilder()
                        .setStore(store)
                        .setPageToken(token.content)
                        .build(),
                Kind.READ,
                page -> Page.of(page.getCheckpointsList(), Checkpoint::of, page.getNextPageToken())));
    }

    /** Several sources are merged. */
    public CompletableFuture<Restored> restore(String store, List<Checkpoint.Ref> sources, RestoreOptions options) {
        return connection.unary(
                SnapshotServiceGrpc.getRestoreCheckpointMethod(),
                RestoreCheckpointRequest.newBuilder()
                        .setTarget(options.targetFor(store))
                        .addAllSources(Messages.listOf(sources, Checkpoint.Ref::toMessage))
                        .build(),
                Kind.LONG_WRITE,
                response -> new Restored(response.getEntries(), Messages.offsetsOf(response.getPositionsList())));
    }

    /** Reads it to its end, and gives the number of entries. Fails as a restore would if it is damaged. */
    public CompletableFuture<Long> verify(Checkpoint.Ref checkpoint) {
        return connection.unary(
                SnapshotServiceGrpc.getVerifyCheckpointMethod(),
                VerifyCheckpointRequest.newBuilder()
                        .setCheckpoint(checkpoint.toMessage())
                        .build(),
                Kind.LONG_READ,
                VerifyCheckpointResponse::getEntries);
    }

    public CompletableFuture<Void> delete(Checkpoint.Ref checkpoint) {
        return connection.unary(
                SnapshotServiceGrpc.getDeleteCheckpointMethod(),
                DeleteCheckpointRequest.newBuilder()
                        .setCheckpoint(checkpoint.toMessage())
                        .build(),
                Kind.LONG_WRITE,
                Messages::nothing);
    }

    /** Never takes a savepoint, or a store's last checkpoint. */
    public CompletableFuture<Pruned> prune(String store, Retention retention) {
        return prune(PruneCheckpointsRequest.newBuilder().setStore(store), retention);
    }

    /** Only says what {@link #prune} would take. */
    public CompletableFuture<Pruned> previewPrune(String store, Retention retention) {
        return prune(PruneCheckpointsRequest.newBuilder().setStore(store).setDryRun(true), retention);
    }

    /** Gets erased keys out of the repository, by deleting all but a new checkpoint and the savepoints. */
    public CompletableFuture<Purged> purge(String store) {
        return connection.unary(
                SnapshotServiceGrpc.getPurgeCheckpointsMethod(),
                PurgeCheckpointsRequest.newBuilder().setStore(store).build(),
                Kind.LONG_WRITE,
                response -> new Purged(
                        List.copyOf(response.getIdsList()),
                        response.getFreedBytes(),
                        List.copyOf(response.getSavepointIdsList())));
    }

    private CompletableFuture<Checkpoint> take(TakeCheckpointRequest.Builder request) {
        return connection.unary(
                SnapshotServiceGrpc.getTakeCheckpointMethod(),
                request.build(),
                Kind.LONG_WRITE,
                response -> Checkpoint.of(response.getCheckpoint()));
    }

    private CompletableFuture<Pruned> prune(PruneCheckpointsRequest.Builder request, Retention retention) {
        retention.count().ifPresent(request::setKeep);
        retention.maxAge().map(age -> Durations.wholeMs("age", age)).ifPresent(request::setMaxAgeMs);
        return connection.unary(
                SnapshotServiceGrpc.getPruneCheckpointsMethod(),
                request.build(),
                Kind.LONG_WRITE,
                response -> new Pruned(List.copyOf(response.getIdsList()), response.getFreedBytes()));
    }
}
