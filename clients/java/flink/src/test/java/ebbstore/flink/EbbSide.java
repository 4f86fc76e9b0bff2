package ebbstore.flink;

import ebbstore.client.AggregatingState;
import ebbstore.client.AggregatingStateDescriptor;
import ebbstore.client.Codec;
import ebbstore.client.Codecs;
import ebbstore.client.EbbClient;
import ebbstore.client.KeyContext;
import ebbstore.client.ListState;
import ebbstore.client.ListStateDescriptor;
import ebbstore.client.MapState;
import ebbstore.client.MapStateDescriptor;
import ebbstore.client.OpenOptions;
import ebbstore.client.Reducer;
import ebbstore.client.ReducingState;
import ebbstore.client.ReducingStateDescriptor;
import ebbstore.client.RestoreOptions;
import ebbstore.client.State;
import ebbstore.client.StateDescriptor;
import ebbstore.client.StateTtlConfig;
import ebbstore.client.Stats;
import ebbstore.client.Store;
import ebbstore.client.ValueState;
import ebbstore.client.ValueStateDescriptor;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;

/** Calls on ebbstore, through the Java client. An answer is empty for a write, and for what is absent. */
final class EbbSide {
    private static final Codec<Long> NUMBERS = Codecs.json(Long.class);

    private final EbbClient client;
    private final Store store;
    private long clockMs;

    EbbSide(EbbClient client, List<Subject> subjects) {
        this.client = client;
        store = client.open(
                        UUID.randomUUID().toString(), OpenOptions.defaults().withManualClock(), descriptorsOf(subjects))
                .join();
    }

    /** All are in flight together. */
    List<Optional<?>> answers(List<Call> calls) {
        return calls.stream().map(this::start).toList().stream()
                .<Optional<?>>map(CompletableFuture::join)
                .toList();
    }

    /** Takes a snapshot at that time, restores it, and declares the states anew. */
    void restore(long timeMs, List<Subject> subjects) {
        store.setClock(timeMs).join();
        ByteArrayOutputStream file = new ByteArrayOutputStream();
        client.snapshot(store.name(), file).join();
        client.restore(
                        store.name(),
                        new ByteArrayInputStream(file.toByteArray()),
                        RestoreOptions.defaults().replacing())
                .join();
        client.open(store.name(), OpenOptions.defaults().updating(), descriptorsOf(subjects))
                .join();
    }

    private CompletableFuture<? extends Optional<?>> start(Call call) {
        CompletableFuture<Void> tick =
                call.timeMs() == clockMs ? CompletableFuture.completedFuture(null) : store.setClock(call.timeMs());
        clockMs = call.timeMs();
        KeyContext key = store.key(call.key());
        Subject subject = call.subject();
        CompletableFuture<? extends Optional<?>> answer = call.verb() == Call.Verb.CLEAR
                ? written(((State) key.state(descriptorOf(subject))).clear())
                : switch (subject.kind()) {
                    case VALUE -> onValue(key.state(value(subject)), call);
                    case LIST -> onList(key.state(list(subject)), call);
                    case MAP -> onMap(key.state(map(subject)), call);
                    case REDUCING -> onSum(key.state(sum(subject)), call);
                    case AGGREGATING -> onStats(key.state(stats(subject)), call);
                };
        return tick.thenCompose(done -> answer);
    }

    private static CompletableFuture<? extends Optional<?>> onValue(ValueState<Long> state, Call call) {
        return call.verb() == Call.Verb.READ ? state.value() : written(state.update(call.number()));
    }

    private static CompletableFuture<? extends Optional<?>> onList(ListState<Long> state, Call call) {
        return switch (call.verb()) {
            case WRITE -> written(state.add(call.number()));
            case ADD_ALL -> written(state.addAll(call.numbers()));
            case REPLACE -> written(state.update(call.numbers()));
            default -> state.get().thenApply(Optional::of);
        };
    }

    private static CompletableFuture<? extends Optional<?>> onMap(MapState<String, Long> state, Call call) {
        return switch (call.verb()) {
            case WRITE -> written(state.put(call.mapKey(), call.number()));
            case REMOVE -> written(state.remove(call.mapKey()));
            case GET_ENTRY -> state.get(call.mapKey());
            case CONTAINS -> state.contains(call.mapKey()).thenApply(Optional::of);
            case IS_EMPTY -> state.isEmpty().thenApply(Optional::of);
            default -> state.entries().thenApply(Optional::of);
        };
    }

    private static CompletableFuture<? extends Optional<?>> onSum(ReducingState<Long> state, Call call) {
        return call.verb() == Call.Verb.READ ? state.get() : written(state.add(call.number()));
    }

    private static CompletableFuture<? extends Optional<?>> onStats(AggregatingState<Double, Stats> state, Call call) {
        return call.verb() == Call.Verb.READ
                ? state.get()
                        .thenApply(found -> found.map(
                                stats -> List.of((double) stats.count(), stats.sum(), stats.min(), stats.max())))
                : written(state.add((double) call.number()));
    }

    private static CompletableFuture<Optional<?>> written(CompletableFuture<?> write) {
        return write.thenApply(result -> Optional.empty());
    }

    private static StateDescriptor<?, ?, ?>[] descriptorsOf(List<Subject> subjects) {
        return subjects.stream()
                .map(subject -> descriptorOf(subject).enableTimeToLive(ttlOf(subject)))
                .toArray(StateDescriptor<?, ?, ?>[]::new);
    }

    private static StateDescriptor<?, ?, ?> descriptorOf(Subject subject) {
        return switch (subject.kind()) {
            case VALUE -> value(subject);
            case LIST -> list(subject);
            case MAP -> map(subject);
            case REDUCING -> sum(subject);
            case AGGREGATING -> stats(subject);
        };
    }

    private static ValueStateDescriptor<Long> value(Subject subject) {
        return new ValueStateDescriptor<>(subject.name(), NUMBERS);
    }

    private static ListStateDescriptor<Long> list(Subject subject) {
        return new ListStateDescriptor<>(subject.name(), NUMBERS);
    }

    private static MapStateDescriptor<String, Long> map(Subject subject) {
        return new MapStateDescriptor<>(subject.name(), Codecs.string(), NUMBERS);
    }

    private static ReducingStateDescriptor<Long> sum(Subject subject) {
        return ReducingStateDescriptor.ofLongs(subject.name(), Reducer.SUM);
    }

    private static AggregatingStateDescriptor<Double, Stats> stats(Subject subject) {
        return AggregatingStateDescriptor.stats(subject.name());
    }

    private static StateTtlConfig ttlOf(Subject subject) {
        StateTtlConfig.Builder ttl =
                StateTtlConfig.newBuilder(Duration.ofMillis(subject.ttlMs())).disableCleanupInBackground();
        if (subject.renewsOnRead()) {
            ttl.updateTtlOnReadAndWrite();
        }
        if (subject.returnsExpired()) {
            ttl.returnExpiredIfNotCleanedUp();
        }
        if (subject.expiredInSnapshots() == Subject.InSnapshots.KEPT) {
            ttl.keepExpiredInSnapshots();
        }
        return ttl.build();
    }
}
