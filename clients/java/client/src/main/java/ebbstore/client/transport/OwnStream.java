package ebbstore.client.transport;

import ebbstore.client.EbbException;
import ebbstore.v1.Claim;
import ebbstore.v1.Commit;
import ebbstore.v1.Failure;
import ebbstore.v1.Operation;
import ebbstore.v1.OwnRequest;
import ebbstore.v1.OwnResponse;
import ebbstore.v1.Result;
import ebbstore.v1.Rollback;
import ebbstore.v1.StateServiceGrpc;
import io.grpc.Metadata;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** One Own call. It never connects again: what was open when it ended is rolled back. */
public final class OwnStream extends OperationStream<OwnRequest, OwnResponse> {
    static final String COMMITTED = "The transaction was committed, so do not repeat it. ";
    static final Map<String, String> COMMITTED_METADATA = Map.of("committed", "true");

    private static final Operation COMMIT =
            Operation.newBuilder().setCommit(Commit.getDefaultInstance()).build();
    private static final Operation ROLLBACK =
            Operation.newBuilder().setRollback(Rollback.getDefaultInstance()).build();

    private final CompletableFuture<Claim> claimed = new CompletableFuture<>();
    private final CompletableFuture<Void> ended = new StreamFuture<>(this);
    private volatile UnseenWrites unseen = new UnseenWrites();
    private Attempt attempt = new Attempt();
    private EbbException serverFailure;
    private boolean isReleased;

    public OwnStream(Connection connection) {
        super(connection);
    }

    /** A claim has no timeout by default, since it may restore the store. Cancelling the future gives it up. */
    public <T> CompletableFuture<T> claim(OwnRequest request, Function<Claim, T> reader) {
        return connection.whenReady(Connection.Kind.LONG_WRITE, done -> {
            Metadata headers = connection.headers();
            synchronized (this) {
                attach(StateServiceGrpc.getOwnMethod(), headers);
                call.sendMessage(request);
            }
            connection.timeoutOf(Connection.Kind.LONG_WRITE).ifPresent(this::limitClaim);
            // Not on the stream's thread, so that the new owner's first callback is free to wait for results.
            claimed.whenCompleteAsync(
                    (claim, error) -> {
                        if (error == null) {
                            done.complete(reader.apply(claim));
                        } else {
                            done.completeExceptionally(error);
                        }
                    },
                    Threads.CALLBACKS);
            done.whenComplete((owner, error) -> {
                if (error != null) {
                    abandon();
                }
            });
        });
    }

    public CompletableFuture<Void> ended() {
        return ended.copy();
    }

    @Override
    public <T> CompletableFuture<T> inOrder(
            Object subject, boolean isWrite, Function<Runner, CompletableFuture<T>> task) {
        CompletableFuture<Void> over = new StreamFuture<>(this);
        Attempt current;
        CompletableFuture<Void> before;
        synchronized (this) {
            current = attempt;
            before = current.tasks.put(subject, over);
        }
        CompletableFuture<T> result =
                before == null ? task.apply(current) : before.thenCompose(done -> task.apply(current));
        StreamFuture<T> answer = new StreamFuture<>(this);
        result.whenComplete((value, error) -> {
            synchronized (this) {
                current.tasks.remove(subject, over);
                current.noteFailure(error);
            }
            // On another thread, or a long queue of tasks that fail at once would overflow the stack.
            over.completeAsync(() -> null, error == null ? Runnable::run : Threads.CALLBACKS);
            answer.settle(value, error);
        });
        return answer;
    }

    /** Completes once the tasks of {@link #inOrder} that were started so far are over. */
    synchronized CompletableFuture<Void> tasksOver() {
        return CompletableFuture.allOf(attempt.tasks.values().toArray(CompletableFuture<?>[]::new));
    }

    synchronized CompletableFuture<Void> commit() {
        if (!attempt.tasks.isEmpty()) {
            attempt.noteFailure(Errors.invalid("Wait for the operations of custom folds before you commit."));
        }
        UnseenWrites writes = takeUnseen();
        CompletableFuture<Void> commit = attempt.failure == null
                ? run(() -> COMMIT, result -> null)
                : CompletableFuture.failedFuture(attempt.failure);
        return commit.whenComplete((none, error) -> {
            if (error == null) {
                writes.report(COMMITTED, COMMITTED_METADATA);
            }
            writes.discard();
        });
    }

    synchronized CompletableFuture<Void> rollback() {
        attempt = new Attempt();
        takeUnseen().discard();
        return run(() -> ROLLBACK, result -> null);
    }

    /** Takes no more operations, and completes when those under way have their answers. */
    synchronized CompletableFuture<Void> stop() {
        refusal = Objects.requireNonNullElseGet(refusal, OwnStream::released);
        return settled();
    }

    /** Ends the stream in good order. It must be stopped. */
    synchronized CompletableFuture<Void> release() {
        if (call != null && !isReleased) {
            isReleased = true;
            call.halfClose();
        }
        return ended();
    }

    void reportUnseen() {
        unseen.report("The open transaction was rolled back. ", Map.of());
    }

    public void abandon() {
        unseen.discard();
        abort(Errors.closed("The owner has abandoned the store."));
    }

    @Override
    protected UnseenWrites unseenWrites() {
        return unseen;
    }

    @Override
    protected OwnRequest requestOf(List<Operation> operations) {
        return OwnRequest.newBuilder().addAllOperations(operations).build();
    }

    @Override
    protected List<Result> resultsOf(OwnResponse response) {
        if (response.hasClaim()) {
            claimed.complete(response.getClaim());
        }
        return response.getResultsList();
    }

    @Override
    protected boolean isDurableWrite(Step step) {
        return step.operation.hasCommit();
    }

    @Override
    protected synchronized void onRefused(Throwable error) {
        attempt.noteFailure(error);
    }

    /** Gives what follows a failure the error that caused it, which says more than TRANSACTION_FAILED. */
    @Override
    protected EbbException errorOf(Failure failure) {
        EbbException error = Errors.of(failure);
        if (!error.reason().equals("TRANSACTION_FAILED")) {
            serverFailure = error;
        } else if (serverFailure != null) {
            String message = error.getMessage() + " The failure was: " + serverFailure.getMessage();
            return new EbbException(error.code(), error.reason(), message, error.metadata(), false, serverFailure);
        }
        return error;
    }

    @Override
    protected void onEnded(Optional<EbbException> error) {
        refusal = error.orElseGet(OwnStream::released);
        // However the stream ended, only an orderly shutdown says that an unanswered commit did not run.
        failSent(refusal, Errors.isOrderlyShutdown(refusal) ? refusal : Errors.withUnknownOutcome(refusal));
        failUnsent(refusal);
        claimed.completeExceptionally(Errors.ofSentWrite(refusal));
        Threads.CALLBACKS.execute(
                () -> error.ifPresentOrElse(ended::completeExceptionally, () -> ended.complete(null)));
    }

    private void limitClaim(Duration timeout) {
        Threads.TIMER.schedule(
                () -> {
                    if (!claimed.isDone()) {
                        abort(Errors.overdue(timeout));
                    }
                },
                TimeUnit.NANOSECONDS.convert(timeout),
                TimeUnit.NANOSECONDS);
    }

    private UnseenWrites takeUnseen() {
        UnseenWrites taken = unseen;
        unseen = new UnseenWrites();
        return taken;
    }

    private static EbbException released() {
        return Errors.closed("The owner has let go of the store.");
    }

    /** What lasts until a rollback. Tasks run through it, so that one left half-way cannot write after that. */
    private final class Attempt implements Runner {
        private final Map<Object, CompletableFuture<Void>> tasks = new HashMap<>();
        /** The server may not have seen what failed, so it is for the client to refuse the commit. */
        private Throwable failure;

        @Override
        public <T> CompletableFuture<T> run(Supplier<Operation> operation, Function<Result, T> reader) {
            return unlessRolledBack(() -> OwnStream.this.run(operation, reader));
        }

        @Override
        public <T> CompletableFuture<List<T>> runAll(Supplier<List<Operation>> operations, Function<Result, T> reader) {
            return unlessRolledBack(() -> OwnStream.this.runAll(operations, reader));
        }

        @Override
        public <T> CompletableFuture<T> asOneWrite(String state, CompletableFuture<T> writes, Predicate<T> isLate) {
            return OwnStream.this.asOneWrite(state, writes, isLate);
        }

        void noteFailure(Throwable error) {
            if (failure == null) {
                failure = error;
            }
        }

        private <T> CompletableFuture<T> unlessRolledBack(Supplier<CompletableFuture<T>> start) {
            synchronized (OwnStream.this) {
                return attempt == this
                        ? start.get()
                        : CompletableFuture.failedFuture(Errors.closed("The transaction was rolled back."));
            }
        }
    }
}
