package ebbstore.client.transport;

import ebbstore.client.EbbException;
import ebbstore.v1.Operation;
import ebbstore.v1.Result;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * Lets an owner's transactions take turns, and keeps other writes, commits and rollbacks out of them. The stream's
 * monitor guards all fields, so that a check and the operation that it admits cannot be separated.
 *
 * <p>A write is untraced if it starts while a transaction runs, but outside its {@link TransactionScope}. It may be
 * the transaction's own, so it joins the transaction. It may be an outsider's, so a later commit or rollback fails if
 * the transaction did the opposite with the write.
 */
public final class Transactions implements Runner {
    private final OwnStream stream;
    private final Duration timeout;
    private final Deque<Transaction<?>> waiting = new ArrayDeque<>();
    /** Unlike the stream's own count, this one outlasts a rollback. */
    private final UnseenWrites refusedWrites = new UnseenWrites();
    /** Reported only at the end, since the caller may wait for a later transaction first. */
    private final UnseenWrites failedCommits = new UnseenWrites();

    private Transaction<?> running;
    private boolean isWatchingWaiters;
    private boolean hasOpenWrites;
    private boolean wereUntracedWritesRolledBack;
    private boolean wereUntracedWritesCommitted;

    public Transactions(OwnStream stream) {
        this.stream = stream;
        timeout = stream.connection.options().timeout();
    }

    @Override
    public <T> CompletableFuture<T> run(Supplier<Operation> build, Function<Result, T> reader) {
        return admit(build, Step::isWrite, operation -> stream.run(() -> operation, reader));
    }

    @Override
    public <T> CompletableFuture<List<T>> runAll(Supplier<List<Operation>> build, Function<Result, T> reader) {
        return admit(build, all -> Step.isWrite(all.get(0)), all -> stream.runAll(() -> all, reader));
    }

    @Override
    public <T> CompletableFuture<T> inOrder(
            Object subject, boolean isWrite, Function<Runner, CompletableFuture<T>> task) {
        Supplier<CompletableFuture<T>> start = () -> stream.inOrder(subject, isWrite, task);
        return isWrite ? write(start) : start.get();
    }

    @Override
    public <T> CompletableFuture<T> asOneWrite(String state, CompletableFuture<T> writes, Predicate<T> isLate) {
        return stream.asOneWrite(state, writes, isLate);
    }

    @Override
    public boolean isTransaction() {
        return true;
    }

    public <T> CompletableFuture<T> transaction(Supplier<? extends CompletionStage<T>> work) {
        TransactionScope callers = TransactionScope.currentOf(this);
        if (callers != null && !callers.isOver) {
            throw new IllegalStateException(
                    "Transactions on one owner cannot be nested. Do this work in the running one, or after it.");
        }
        Transaction<T> transaction = new Transaction<>(work);
        CompletableFuture<T> future = failedCommits.watch(stream, transaction.outcome);
        synchronized (stream) {
            if (running != null) {
                waiting.add(transaction);
                watchWaiters();
                return future;
            }
            // An owner that has ended gives its own error, such as FENCED.
            if (hasOpenWrites && stream.refusal == null) {
                fail(
                        List.of(transaction),
                        Errors.conflict(
                                "The owner has writes from before this transaction. Commit or roll back first."));
                return future;
            }
            running = transaction;
        }
        transaction.start();
        return future;
    }

    public CompletableFuture<Void> commit() {
        synchronized (stream) {
            checkNoneRuns("commit");
            return failedCommits.watch(
                    stream,
                    wereUntracedWritesRolledBack
                            ? CompletableFuture.failedFuture(
                                    Errors.conflict(
                                            "Nothing was committed. Writes were started while a transaction ran, and were rolled back with it. Roll back, and give such writes a transaction of their own."))
                            : sendCommit());
        }
    }

    public CompletableFuture<Void> rollback() {
        synchronized (stream) {
            checkNoneRuns("roll back");
            boolean isTooLate = wereUntracedWritesCommitted;
            wereUntracedWritesRolledBack = false;
            wereUntracedWritesCommitted = false;
            return sendRollback().thenRun(() -> {
                if (isTooLate) {
                    throw Errors.conflict(
                            "Nothing was left to roll back. Writes were started while a transaction ran, and were committed with it. Give such writes a transaction of their own.");
                }
            });
        }
    }

    /** Takes no more work, waits for the answers under way, and fails if a write or a commit went wrong unseen. */
    public CompletableFuture<Void> finish() {
        return stop().thenRun(this::reportUnseen);
    }

    /** As {@link #finish}, and lets go of the store in good order. */
    public CompletableFuture<Void> release() {
        return stop().thenCompose(settled -> stream.release()).thenRun(this::reportUnseen);
    }

    private CompletableFuture<Void> stop() {
        List<Transaction<?>> unfinished;
        CompletableFuture<Void> settled;
        synchronized (stream) {
            settled = stream.stop();
            unfinished = takeWaiting();
            if (running != null && !running.scope.isOver) {
                unfinished.add(running);
            }
        }
        fail(unfinished, Errors.closed("The owner let go of the store before the transaction could commit."));
        return settled;
    }

    private void reportUnseen() {
        failedCommits.report("", Map.of());
        refusedWrites.report("", Map.of());
        stream.reportUnseen();
    }

    private <W, T> CompletableFuture<T> admit(
            Supplier<W> build, Predicate<W> isWrite, Function<W, CompletableFuture<T>> start) {
        W work;
        try {
            work = build.get();
        } catch (RuntimeException error) {
            return write(() -> stream.refuse(error));
        }
        return isWrite.test(work) ? write(() -> start.apply(work)) : start.apply(work);
    }

    private <T> CompletableFuture<T> write(Supplier<CompletableFuture<T>> start) {
        TransactionScope callers = TransactionScope.currentOf(this);
        synchronized (stream) {
            if (callers != null && callers.isOver) {
                return refuse(
                        "The transaction of this write is over. Its work must complete only after it has started all its writes.");
            }
            if (running != null && running.scope.isOver) {
                return refuse(
                        "A transaction is just ending. Wait for it, or give this write a transaction of its own.");
            }
            if (running != null && callers == null) {
                running.hasUntracedWrites = true;
            }
            hasOpenWrites = true;
            wereUntracedWritesCommitted = false;
            return start.get();
        }
    }

    private <T> CompletableFuture<T> refuse(String message) {
        return refusedWrites.watch(stream, CompletableFuture.failedFuture(Errors.conflict(message)));
    }

    private void checkNoneRuns(String action) {
        if (running != null) {
            throw new IllegalStateException(
                    "Cannot " + action
                            + " while a transaction is running on this owner. It commits when its work completes, and rolls back if that fails.");
        }
    }

    private CompletableFuture<Void> sendCommit() {
        hasOpenWrites = false;
        wereUntracedWritesCommitted = false;
        return stream.commit().thenRun(() -> refusedWrites.report(OwnStream.COMMITTED, OwnStream.COMMITTED_METADATA));
    }

    private CompletableFuture<Void> sendRollback() {
        hasOpenWrites = false;
        return stream.rollback();
    }

    /** Nesting behind another library's future cannot be recognized, and would otherwise wait for ever. */
    private void watchWaiters() {
        if (!isWatchingWaiters && !waiting.isEmpty()) {
            isWatchingWaiters = true;
            Transaction<?> holder = running;
            Threads.TIMER.schedule(
                    () -> failWaitersOf(holder), TimeUnit.NANOSECONDS.convert(timeout), TimeUnit.NANOSECONDS);
        }
    }

    private void failWaitersOf(Transaction<?> holder) {
        synchronized (stream) {
            isWatchingWaiters = false;
            if (running == holder) {
                List<Transaction<?>> overdue = takeWaiting();
                Threads.CALLBACKS.execute(() -> fail(overdue, Errors.noTurn(timeout)));
            }
            watchWaiters();
        }
    }

    private List<Transaction<?>> takeWaiting() {
        List<Transaction<?>> taken = new ArrayList<>(waiting);
        waiting.clear();
        return taken;
    }

    private static void fail(List<Transaction<?>> transactions, EbbException error) {
        transactions.forEach(transaction -> transaction.outcome.completeExceptionally(new CompletionException(error)));
    }

    private final class Transaction<T> {
        final TransactionScope scope = new TransactionScope(Transactions.this);
        final StreamFuture<T> outcome = new StreamFuture<>(stream);
        boolean hasUntracedWrites;
        private final Supplier<? extends CompletionStage<T>> work;

        Transaction(Supplier<? extends CompletionStage<T>> work) {
            this.work = work;
        }

        void start() {
            CompletableFuture<T> done = TransactionScope.within(
                    scope, () -> CompletableFuture.completedFuture(work).thenCompose(Supplier::get));
            done.thenCompose(result ->
                            stream.tasksOver().thenCompose(over -> commit()).thenApply(none -> result))
                    .whenComplete((result, error) -> {
                        if (error == null || wasCommitted(error)) {
                            noteFate(true);
                            end(result, error);
                        } else {
                            noteFate(false);
                            rollback().whenComplete((none, ignored) -> end(null, error));
                        }
                    });
        }

        private CompletableFuture<Void> commit() {
            synchronized (stream) {
                scope.isOver = true;
                return sendCommit();
            }
        }

        private CompletableFuture<Void> rollback() {
            synchronized (stream) {
                return sendRollback();
            }
        }

        private boolean wasCommitted(Throwable error) {
            // The work itself can fail with such an error, of another owner's transaction.
            return scope.isOver
                    && EbbException.in(error)
                            .filter(cause -> cause.metadata().containsKey("committed"))
                            .isPresent();
        }

        private void noteFate(boolean isCommitted) {
            synchronized (stream) {
                scope.isOver = true;
                wereUntracedWritesCommitted = hasUntracedWrites && isCommitted;
                wereUntracedWritesRolledBack |= hasUntracedWrites && !isCommitted;
            }
        }

        /** Passes the turn on first, so that the caller's callbacks can start a transaction or commit. */
        private void end(T result, Throwable error) {
            synchronized (stream) {
                scope.isOver = true;
                running = waiting.poll();
                if (running != null) {
                    // Not on the stream's thread, so that the work is free to wait for results.
                    Threads.CALLBACKS.execute(running::start);
                }
            }
            outcome.settle(result, error);
        }
    }
}
