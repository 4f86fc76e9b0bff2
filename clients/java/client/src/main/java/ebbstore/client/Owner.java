package ebbstore.client;

import ebbstore.client.transport.Connection;
import ebbstore.client.transport.OwnStream;
import ebbstore.client.transport.Transactions;
import ebbstore.v1.Claim;
import ebbstore.v1.OwnRequest;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Supplier;

/**
 * A store's only writer. Its operations form a transaction that lasts until {@link #commit} or {@link #rollback}.
 * Nobody need wait for a write: if one fails, so does the commit.
 */
public final class Owner extends AtomicOperations implements AutoCloseable {
    private final Connection connection;
    private final OwnStream stream;
    private final Transactions transactions;
    private final OwnRequest request;
    private final Claim claim;

    Owner(Connection connection, OwnStream stream, Transactions transactions, OwnRequest request, Claim claim) {
        super(transactions, List.of());
        this.transactions = transactions;
        this.connection = connection;
        this.stream = stream;
        this.request = request;
        this.claim = claim;
    }

    public String name() {
        return request.getClaim().getStore();
    }

    /** What {@link OpenOptions#resuming} takes. */
    public Bytes ownerId() {
        return new Bytes(request.getOwnerId());
    }

    /** Higher than any earlier owner's. */
    public long epoch() {
        return claim.getEpoch();
    }

    /** The offsets by source, as of the claim. */
    public Map<String, Long> positions() {
        return Messages.offsetsOf(claim.getPositionsList());
    }

    /** As of the claim. */
    public OptionalLong watermarkMs() {
        return Messages.optional(claim.hasWatermarkMs(), claim.getWatermarkMs());
    }

    /**
     * Completes once the transaction is on disk. Fails if any of its operations did, until a rollback. If a write was
     * late and nobody looked at its result, it commits and then fails, with {@code committed} in the error's metadata.
     *
     * @throws IllegalStateException while a {@link #transaction} is running
     */
    public CompletableFuture<Void> commit() {
        return transactions.commit();
    }

    /** @throws IllegalStateException while a {@link #transaction} is running */
    public CompletableFuture<Void> rollback() {
        return transactions.rollback();
    }

    /**
     * Commits after the work, or rolls back if that or the commit fails. Transactions take turns, in the order of the
     * calls.
     *
     * @throws IllegalStateException inside another transaction of this owner
     */
    public <T> CompletableFuture<T> transaction(Supplier<? extends CompletionStage<T>> work) {
        return transactions.transaction(work);
    }

    /** As {@link Store#scan(StateDeclaration, Bytes)}: it does not see the open transaction. */
    public <T> Pages<KeyedEntry<T>> scan(StateDeclaration<?, T> state, Bytes keyPrefix) {
        return CommittedView.scan(connection, name(), state, keyPrefix);
    }

    /** As {@link Store#watchEvents}. */
    public CompletableFuture<Void> watchEvents(Runnable listener) {
        return CommittedView.watch(connection, name(), listener);
    }

    /** Completes once this owner can write no more: with the cause, unless it was released. */
    public CompletableFuture<Void> ended() {
        return stream.ended();
    }

    /** Lets go in good order, which includes a checkpoint. What was not committed is rolled back. */
    public CompletableFuture<Void> release() {
        return transactions.release();
    }

    /** Lets go at once. What was not committed is rolled back. */
    public void abandon() {
        stream.abandon();
    }

    /** Releases the store, unless this owner has already ended. Throws if a write or a commit went wrong unseen. */
    @Override
    public void close() {
        (ended().isDone() ? transactions.finish() : release()).join();
    }
}
