package ebbstore.client.worker;

import ebbstore.client.Bytes;
import ebbstore.client.Internals;
import ebbstore.client.KeyContext;
import ebbstore.client.transport.Runner;
import ebbstore.v1.Fault;
import ebbstore.v1.Operation;
import ebbstore.v1.Result;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Gives the operations of the client's state handles to the call on this thread. Its futures are always complete. */
final class CurrentCall implements Runner {
    static final CurrentCall RUNNER = new CurrentCall();
    static final KeyContext KEY = Internals.currentKey(RUNNER);
    static final ThreadLocal<Call<?>> CALL = new ThreadLocal<>();

    private CurrentCall() {}

    /** Throws what a codec or a fold threw, without the future's wrapper. */
    static <T> T join(CompletableFuture<T> future) {
        try {
            return future.join();
        } catch (CompletionException error) {
            throw error.getCause() instanceof RuntimeException cause ? cause : error;
        }
    }

    /** For a write whose outcome is wanted, or a read of a whole entry. */
    static <T> T withFullResult(Supplier<CompletableFuture<T>> action) {
        Call<?> call = get();
        call.wantsFullResult = true;
        try {
            return join(action.get());
        } finally {
            call.wantsFullResult = false;
        }
    }

    /** A namespace often comes from a record, so one that is not valid Unicode rejects that record. */
    static Bytes namespaceOf(String text) {
        try {
            return Bytes.of(text);
        } catch (IllegalArgumentException error) {
            throw CALL.get() == null ? error : get().spoil(Fault.FAULT_UNSTORABLE, error);
        }
    }

    @Override
    public <T> CompletableFuture<T> run(Supplier<Operation> operation, Function<Result, T> reader) {
        return CompletableFuture.completedFuture(reader.apply(get().perform(operation)));
    }

    @Override
    public <T> CompletableFuture<List<T>> runAll(Supplier<List<Operation>> operations, Function<Result, T> reader) {
        return CompletableFuture.completedFuture(operations.get().stream()
                .map(each -> run(() -> each, reader).join())
                .toList());
    }

    @Override
    public <T> CompletableFuture<T> asOneWrite(String state, CompletableFuture<T> writes, Predicate<T> isLate) {
        return writes;
    }

    @Override
    public boolean isTransaction() {
        return true;
    }

    private static Call<?> get() {
        Call<?> call = CALL.get();
        if (call == null) {
            throw new IllegalStateException("A job's state works only inside a handler, on that handler's thread.");
        }
        return call;
    }
}
