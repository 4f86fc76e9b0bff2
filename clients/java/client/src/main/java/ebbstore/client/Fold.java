package ebbstore.client;

import ebbstore.client.transport.Errors;
import ebbstore.v1.Add;
import ebbstore.v1.Put;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** How terms get into an accumulator, and a result out of it. */
interface Fold<I, O> {
    OnServer<Long, Long> LONGS = new OnServer<>(Fold::longTerm, ebbstore.v1.Entry::getInt64Value);
    OnServer<Double, Double> DOUBLES = new OnServer<>(Fold::doubleTerm, ebbstore.v1.Entry::getDoubleValue);

    CompletableFuture<Optional<O>> add(StateAccess access, I term);

    O resultOf(ebbstore.v1.Entry entry);

    /** Keeps a read or a clear behind the adds that were started before it. */
    default <T> CompletableFuture<T> inOrder(
            StateAccess access, boolean isWrite, Function<StateAccess, CompletableFuture<T>> task) {
        return task.apply(access);
    }

    /** Only the server can merge the accumulators of panes and sessions. */
    default OnServer<I, O> forWindows(String state) {
        if (this instanceof OnServer<I, O> fold) {
            return fold;
        }
        throw new IllegalArgumentException(
                "State \"" + state
                        + "\" has a function of its own, so it cannot have windows. Give a list the windows, and fold it when one closes.");
    }

    static Add longTerm(Long term) {
        return Add.newBuilder().setInt64Value(term).build();
    }

    static Add doubleTerm(Double term) {
        return Add.newBuilder().setDoubleValue(term).build();
    }

    /** The server folds, in one operation. */
    record OnServer<I, O>(Function<I, Add> writer, Function<ebbstore.v1.Entry, O> reader) implements Fold<I, O> {
        @Override
        public CompletableFuture<Optional<O>> add(StateAccess access, I term) {
            return access.write(
                    operation -> operation.setAdd(writer.apply(term)),
                    result -> Messages.entryIn(result).map(reader));
        }

        @Override
        public O resultOf(ebbstore.v1.Entry entry) {
            return reader.apply(entry);
        }
    }

    /**
     * The client folds, by a read and a write that only a transaction keeps together.
     *
     * @param copy keeps a term as it was at the call, since it is needed only after the read
     */
    record InClient<I, A, O>(
            Codec<A> codec, UnaryOperator<I> copy, BiFunction<Optional<A>, I, A> step, Function<A, O> finish)
            implements Fold<I, O> {
        @Override
        public CompletableFuture<Optional<O>> add(StateAccess access, I term) {
            if (!access.context().runner().isTransaction()) {
                return access.refuse(Errors.invalid("State \"" + access.state()
                        + "\" folds in the client, so it needs a transaction. Add to it through EbbClient.own."));
            }
            I kept;
            try {
                kept = copy.apply(term);
            } catch (RuntimeException error) {
                return access.refuse(error);
            }
            CompletableFuture<Added<O>> added = inOrder(
                    access,
                    true,
                    turn -> turn.peeking()
                            .get(this::accumulatorOf)
                            .thenCompose(stored -> store(turn, step.apply(stored, kept))));
            return access.asOneWrite(
                    added.thenApply(Added::result), result -> added.join().isLate());
        }

        @Override
        public O resultOf(ebbstore.v1.Entry entry) {
            return finish.apply(accumulatorOf(entry));
        }

        @Override
        public <T> CompletableFuture<T> inOrder(
                StateAccess access, boolean isWrite, Function<StateAccess, CompletableFuture<T>> task) {
            return access.inOrder(isWrite, task);
        }

        private A accumulatorOf(ebbstore.v1.Entry entry) {
            return Codecs.decodeNonNull(codec, entry.getValue());
        }

        private CompletableFuture<Added<O>> store(StateAccess access, A accumulator) {
            return access.put(() -> Put.newBuilder().setValue(Codecs.encode(codec, accumulator)))
                    .thenApply(outcome -> outcome == Outcome.LATE
                            ? new Added<>(true, Optional.empty())
                            : new Added<>(false, Optional.ofNullable(finish.apply(accumulator))));
        }

        /** The result is also empty if the function's own is null. */
        private record Added<O>(boolean isLate, Optional<O> result) {}
    }
}
