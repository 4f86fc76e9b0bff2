package ebbstore.client.transport;

import ebbstore.client.EbbException;
import java.lang.ref.Cleaner;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * The writes that failed or were late, and whose futures nobody has looked at. It keeps a count and one error for each
 * reason, so it stays small however long nobody asks.
 */
final class UnseenWrites {
    private static final System.Logger LOG = System.getLogger("ebbstore.client");
    private static final Cleaner CLEANER = Cleaner.create();

    private final Map<String, Group> byReason = new LinkedHashMap<>();
    private boolean isDiscarded;

    /** Counts the write until its future is looked at. */
    void addLate(StreamFuture<?> future, String state) {
        if (!future.isSeen()) {
            add(future, Errors.late(state));
        }
    }

    /** Counts the write until its future is looked at, and gives the error to complete that future with. */
    Throwable addFailure(StreamFuture<?> future, Throwable error) {
        return future.isSeen() ? error : WatchedErrors.copyOf(error, add(future, Errors.typed(error)));
    }

    /** Gives the caller's future for work of several steps, and counts it if it fails. */
    <T> CompletableFuture<T> watch(OperationStream<?, ?> stream, CompletableFuture<T> work) {
        return watch(stream, work, value -> null);
    }

    /** Also counts the work if {@code lateState} gives a state's name for its result, rather than null. */
    <T> CompletableFuture<T> watch(
            OperationStream<?, ?> stream, CompletableFuture<T> work, Function<T, String> lateState) {
        StreamFuture<T> future = new StreamFuture<>(stream);
        work.whenComplete((value, error) -> {
            String state = error == null ? lateState.apply(value) : null;
            if (state != null) {
                addLate(future, state);
            }
            future.settle(value, error == null ? null : addFailure(future, error));
        });
        return future;
    }

    /** Throws one error for all that is counted, with the given start to its message, and then counts anew. */
    synchronized void report(String preamble, Map<String, String> metadata) {
        var groups = byReason.values().stream().filter(group -> group.count > 0).toList();
        discard();
        isDiscarded = false;
        if (!groups.isEmpty()) {
            long count = groups.stream().mapToLong(group -> group.count).sum();
            EbbException summary = Errors.unseen(preamble, count, groups.get(0).example, metadata);
            EbbException error = groups.stream().anyMatch(group -> group.isOutcomeUnknown)
                    ? Errors.withUnknownOutcome(summary)
                    : summary;
            groups.stream().skip(1).forEach(group -> error.addSuppressed(group.example));
            throw error;
        }
    }

    /** For a transaction that is lost as a whole: what became of each of its writes no longer matters. */
    synchronized void discard() {
        isDiscarded = true;
        byReason.values().forEach(group -> group.isTold = true);
        byReason.clear();
    }

    private synchronized Runnable add(StreamFuture<?> future, EbbException error) {
        if (isDiscarded) {
            return () -> {};
        }
        Group group = byReason.computeIfAbsent(error.reason(), reason -> new Group());
        if (group.count++ == 0) {
            group.example = error;
            group.isOutcomeUnknown = false;
        }
        group.isOutcomeUnknown |= error.isOutcomeUnknown();
        Write write = new Write(group);
        future.whenSeen(write::forget);
        // A program that runs for months may never flush or close.
        CLEANER.register(future, write::logIfUnseen);
        return write::forget;
    }

    private static final class Group {
        long count;
        EbbException example;
        boolean isOutcomeUnknown;
        /** Whether it was logged or reported. */
        boolean isTold;
    }

    private final class Write {
        private final Group group;
        private boolean isSeen;

        Write(Group group) {
            this.group = group;
        }

        void forget() {
            synchronized (UnseenWrites.this) {
                if (!isSeen) {
                    isSeen = true;
                    group.count--;
                }
            }
        }

        void logIfUnseen() {
            EbbException example;
            synchronized (UnseenWrites.this) {
                if (isSeen || group.isTold) {
                    return;
                }
                group.isTold = true;
                example = group.example;
            }
            LOG.log(System.Logger.Level.WARNING, "A write that nobody waited for failed or was late.", example);
        }
    }
}
