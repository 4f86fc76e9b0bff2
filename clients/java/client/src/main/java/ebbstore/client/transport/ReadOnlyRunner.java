package ebbstore.client.transport;

import ebbstore.v1.Operation;
import ebbstore.v1.Result;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Makes each read a peek, and refuses all else. */
public record ReadOnlyRunner(Runner inner) implements Runner {
    @Override
    public <T> CompletableFuture<T> run(Supplier<Operation> operation, Function<Result, T> reader) {
        return inner.run(() -> peekOf(operation.get()), reader);
    }

    @Override
    public <T> CompletableFuture<List<T>> runAll(Supplier<List<Operation>> operations, Function<Result, T> reader) {
        return inner.runAll(
                () -> operations.get().stream().map(ReadOnlyRunner::peekOf).toList(), reader);
    }

    @Override
    public <T> CompletableFuture<T> asOneWrite(String state, CompletableFuture<T> writes, Predicate<T> isLate) {
        return inner.asOneWrite(state, writes, isLate);
    }

    private static Operation peekOf(Operation operation) {
        if (!operation.hasGet() && !operation.hasRange()) {
            throw Errors.invalid("The store was opened with openReadOnly, so it takes only reads.");
        }
        return operation.toBuilder().setPeek(true).build();
    }
}
