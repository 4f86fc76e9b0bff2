package ebbstore.client;

import ebbstore.client.transport.Runner;
import ebbstore.v1.AckEvents;
import ebbstore.v1.AdvanceWatermark;
import ebbstore.v1.Idle;
import ebbstore.v1.Operation;
import ebbstore.v1.PollEvents;
import ebbstore.v1.Result;
import ebbstore.v1.SetClock;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** What a {@link Store}, a {@link Batch} and an {@link Owner} can all do. Operations run in the order of the calls. */
public abstract sealed class Operations permits Store, AtomicOperations {
    /** Sent after each poll, so that its expiries and windows are not decoded with a codec that their state no longer has. */
    final List<Operation> pollChecks;

    private final Runner runner;

    Operations(Runner runner, List<Operation> pollChecks) {
        this.pollChecks = pollChecks;
        this.runner = runner;
    }

    /** The text is stored as UTF-8. */
    public final KeyContext key(String key) {
        return key(Bytes.of(key));
    }

    public final KeyContext key(byte[] key) {
        return key(Bytes.of(key));
    }

    public final KeyContext key(Bytes key) {
        return new KeyContext(runner, Objects.requireNonNull(key, "key"));
    }

    /** For operator and broadcast state. */
    public final KeyContext unkeyed() {
        return new KeyContext(runner, null);
    }

    /** The values in the order of the keys, and empty where there is none. It fails if any of the reads does. */
    public final <T> CompletableFuture<List<Optional<T>>> getMany(ValueStateDescriptor<T> state, List<String> keys) {
        return getManyIn(state, contextsOf(keys));
    }

    /** As {@link #getMany}, for keys that are bytes, or have a namespace or a time. */
    public final <T> CompletableFuture<List<Optional<T>>> getManyIn(
            ValueStateDescriptor<T> state, List<KeyContext> keys) {
        return runOnEach(state, keys, (handle, index) -> handle.getOperation(), state::valueIn);
    }

    /**
     * Writes each value under the key at the same index, and gives the outcomes in that order. If a value cannot be
     * encoded, nothing is sent. On a {@link Store} each write stands alone: if one fails, so does the future, once the
     * others are over.
     */
    public final <T> CompletableFuture<List<Outcome>> putMany(
            ValueStateDescriptor<T> state, List<String> keys, List<? extends T> values) {
        return putManyIn(state, contextsOf(keys), values);
    }

    /** As {@link #putMany}, for keys that are bytes, or have a namespace, a time or a TTL. */
    public final <T> CompletableFuture<List<Outcome>> putManyIn(
            ValueStateDescriptor<T> state, List<KeyContext> keys, List<? extends T> values) {
        List<T> byIndex = new ArrayList<>(values);
        if (keys.size() != byIndex.size()) {
            throw new IllegalArgumentException("There are " + keys.size() + " keys and " + byIndex.size()
                    + " values. Give one value for each key.");
        }
        return runOnEach(state, keys, (handle, index) -> handle.putOperation(byIndex.get(index)), Outcome::of);
    }

    /** For a store with one input. A time below the watermark is ignored. */
    public final CompletableFuture<Clocks> advanceWatermark(long timeMs) {
        return advanceWatermark("", timeMs);
    }

    public final CompletableFuture<Clocks> advanceWatermark(String input, long timeMs) {
        return run(
                operation -> operation.setAdvanceWatermark(AdvanceWatermark.newBuilder()
                        .setInput(Bytes.wellFormed(input))
                        .setTimeMs(timeMs)),
                Clocks::of);
    }

    /** Leaves the input out of the store's watermark until it advances again. */
    public final CompletableFuture<Clocks> markIdle(String input) {
        return run(
                operation -> operation.setAdvanceWatermark(AdvanceWatermark.newBuilder()
                        .setInput(Bytes.wellFormed(input))
                        .setIdle(Idle.getDefaultInstance())),
                Clocks::of);
    }

    /** Moves processing time, in a store with a manual clock. */
    public final CompletableFuture<Void> setClock(long timeMs) {
        return run(operation -> operation.setSetClock(SetClock.newBuilder().setTimeMs(timeMs)), Messages::nothing);
    }

    public final CompletableFuture<DueEvents> pollEvents() {
        return pollEvents(0);
    }

    /** A limit of 0 is as many as the server fits in a page. */
    public final CompletableFuture<DueEvents> pollEvents(int limit) {
        if (limit < 0) {
            throw new IllegalArgumentException("A limit cannot be negative.");
        }
        CompletableFuture<DueEvents> poll =
                run(operation -> operation.setPollEvents(PollEvents.newBuilder().setLimit(limit)), DueEvents::of);
        for (Operation check : pollChecks) {
            // A state that was dropped has no events to misread.
            CompletableFuture<Void> checked = runner.run(() -> check, Messages::nothing)
                    .exceptionallyCompose(error -> EbbException.hasReason(error, "STATE_NOT_FOUND")
                            ? CompletableFuture.completedFuture(null)
                            : CompletableFuture.failedFuture(error));
            poll = poll.thenCombine(checked, (events, none) -> events);
        }
        return poll;
    }

    /** Acknowledging an event twice is harmless. */
    public final CompletableFuture<Void> ackEvents(Collection<? extends Event> events) {
        return run(
                operation -> operation.setAckEvents(AckEvents.newBuilder()
                        .addAllTokens(events.stream()
                                .map(event -> event.token().content)
                                .toList())),
                Messages::nothing);
    }

    final <T> CompletableFuture<T> run(UnaryOperator<Operation.Builder> action, Function<Result, T> reader) {
        return runner.run(() -> action.apply(Operation.newBuilder()).build(), reader);
    }

    private List<KeyContext> contextsOf(List<String> keys) {
        List<KeyContext> contexts = new ArrayList<>(keys.size());
        for (String key : keys) {
            contexts.add(key(key));
        }
        return contexts;
    }

    private <T, R> CompletableFuture<List<R>> runOnEach(
            ValueStateDescriptor<T> state,
            List<KeyContext> keys,
            BiFunction<ValueState<T>, Integer, Operation> operationOf,
            Function<Result, R> reader) {
        if (keys.isEmpty()) {
            return CompletableFuture.completedFuture(List.of());
        }
        for (KeyContext key : keys) {
            if (key.runner() != runner) {
                throw new IllegalArgumentException(
                        "A key comes from another store, batch or owner. Make each with this one's key(...).");
            }
        }
        return runner.runAll(
                () -> {
                    List<Operation> operations = new ArrayList<>(keys.size());
                    for (KeyContext key : keys) {
                        operations.add(operationOf.apply(key.state(state), operations.size()));
                    }
                    return operations;
                },
                reader);
    }
}
