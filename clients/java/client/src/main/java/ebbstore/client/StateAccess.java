package ebbstore.client;

import ebbstore.v1.Clear;
import ebbstore.v1.Expect;
import ebbstore.v1.Get;
import ebbstore.v1.Operation;
import ebbstore.v1.Put;
import ebbstore.v1.Result;
import ebbstore.v1.Touch;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * One state under one key: builds the operations of its handle.
 *
 * @param declared null for an owner, whose states cannot change under it
 */
record StateAccess(KeyContext context, String state, ebbstore.v1.StateDescriptor declared) {
    <T> CompletableFuture<T> run(Consumer<Operation.Builder> action, Function<Result, T> reader) {
        return send(() -> build(newOperation(), action), reader);
    }

    <T> CompletableFuture<T> read(Consumer<Operation.Builder> action, Function<Result, T> reader) {
        return send(() -> build(newRead(), action), reader);
    }

    <T> CompletableFuture<T> write(Consumer<Operation.Builder> action, Function<Result, T> reader) {
        return send(() -> build(newWrite(), action), reader);
    }

    <T> CompletableFuture<T> send(Supplier<Operation> operation, Function<Result, T> reader) {
        return context.runner().run(operation, reader);
    }

    Operation.Builder newRead() {
        return newOperation().setPeek(context.isPeeking());
    }

    Operation.Builder newWrite() {
        Operation.Builder operation = newOperation();
        context.ttlMs().ifPresent(operation::setTtlMs);
        return operation;
    }

    <T> CompletableFuture<Optional<T>> get(Function<ebbstore.v1.Entry, T> reader) {
        return get(Get::getDefaultInstance, reader);
    }

    <T> CompletableFuture<Optional<T>> get(Supplier<Get> get, Function<ebbstore.v1.Entry, T> reader) {
        return read(
                operation -> operation.setGet(get.get()),
                result -> Messages.entryIn(result).map(reader));
    }

    <T> CompletableFuture<Optional<Entry<T>>> entry(Function<ebbstore.v1.Entry, T> content) {
        return entry(Get::getDefaultInstance, content);
    }

    <T> CompletableFuture<Optional<Entry<T>>> entry(Supplier<Get> get, Function<ebbstore.v1.Entry, T> content) {
        return read(
                operation -> operation.setGet(get.get()),
                result -> Messages.entryIn(result)
                        .map(stored -> Entry.of(content.apply(stored), stored, Messages.asOfIn(result))));
    }

    CompletableFuture<Boolean> touch(Supplier<Touch> touch) {
        return write(operation -> operation.setTouch(touch.get()), result -> !result.hasOutcome());
    }

    CompletableFuture<Outcome> put(Supplier<Put.Builder> put) {
        return write(operation -> operation.setPut(put.get()), Outcome::of);
    }

    CompletableFuture<Void> expect(Supplier<Expect.Builder> expect) {
        return run(operation -> operation.setExpect(expect.get()), Messages::nothing);
    }

    CompletableFuture<Void> clear() {
        return run(operation -> operation.setClear(Clear.getDefaultInstance()), Messages::nothing);
    }

    /** Fails through the runner, so that a batch or a transaction fails as a whole. */
    <T> CompletableFuture<T> refuse(RuntimeException error) {
        return run(
                operation -> {
                    throw error;
                },
                result -> null);
    }

    <T> CompletableFuture<T> asOneWrite(CompletableFuture<T> writes, Predicate<T> isLate) {
        return context.runner().asOneWrite(state, writes, isLate);
    }

    StateAccess peeking() {
        return new StateAccess(context.peeking(), state, declared);
    }

    <T> CompletableFuture<T> inOrder(boolean isWrite, Function<StateAccess, CompletableFuture<T>> task) {
        return context.runner()
                .inOrder(
                        List.of(state, context.key()),
                        isWrite,
                        runner -> task.apply(new StateAccess(context.through(runner), state, declared)));
    }

    private Operation.Builder newOperation() {
        Operation.Builder operation = context.newOperation().setState(state);
        context.eventTimeMs().ifPresent(operation::setEventTimeMs);
        return declared == null ? operation : operation.setDeclared(declared);
    }

    private static Operation build(Operation.Builder operation, Consumer<Operation.Builder> action) {
        action.accept(operation);
        return operation.build();
    }
}
