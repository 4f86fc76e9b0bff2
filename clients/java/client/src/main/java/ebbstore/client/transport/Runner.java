package ebbstore.client.transport;

import ebbstore.v1.Operation;
import ebbstore.v1.Result;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Takes operations to the server: one by one, as a batch, or in a transaction. */
public interface Runner {
    /** Whatever building the operation or reading its result throws fails the future. */
    <T> CompletableFuture<T> run(Supplier<Operation> operation, Function<Result, T> reader);

    /**
     * Runs one or more operations of the same action and state, with one future for all their results. If building them
     * throws, none runs.
     */
    <T> CompletableFuture<List<T>> runAll(Supplier<List<Operation>> operations, Function<Result, T> reader);

    /** Starts a task of several operations once the earlier tasks on the same subject are over. */
    default <T> CompletableFuture<T> inOrder(
            Object subject, boolean isWrite, Function<Runner, CompletableFuture<T>> task) {
        return task.apply(this);
    }

    /** Gives the caller one future for several writes, which is reported as theirs would be if nobody looks at it. */
    <T> CompletableFuture<T> asOneWrite(String state, CompletableFuture<T> writes, Predicate<T> isLate);

    /** Whether a read and a write that depends on it can be kept together. */
    default boolean isTransaction() {
        return false;
    }
}
