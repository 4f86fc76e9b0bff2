package ebbstore.flink;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.state.AggregatingStateDescriptor;
import org.apache.flink.api.common.state.AppendingState;
import org.apache.flink.api.common.state.KeyedStateStore;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.ReducingStateDescriptor;
import org.apache.flink.api.common.state.State;
import org.apache.flink.api.common.state.StateDescriptor;
import org.apache.flink.api.common.state.StateTtlConfig;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.checkpoint.SavepointType;
import org.apache.flink.runtime.state.StateBackend;
import org.apache.flink.runtime.state.hashmap.HashMapStateBackend;
import org.apache.flink.state.rocksdb.EmbeddedRocksDBStateBackend;
import org.apache.flink.streaming.api.operators.StreamMap;
import org.apache.flink.streaming.util.KeyedOneInputStreamOperatorTestHarness;

/** Calls on the keyed state of a real Flink operator, with answers in the form of {@link EbbSide}'s. */
final class FlinkSide {
    enum Backend {
        HEAP(HashMapStateBackend::new),
        ROCKSDB(EmbeddedRocksDBStateBackend::new);

        private final Supplier<StateBackend> factory;

        Backend(Supplier<StateBackend> factory) {
            this.factory = factory;
        }
    }

    private final Backend backend;
    private final Map<String, State> states = new HashMap<>();
    private StreamMap<String, String> operator;
    private KeyedOneInputStreamOperatorTestHarness<String, String, String> harness;

    FlinkSide(Backend backend, List<Subject> subjects) throws Exception {
        this.backend = backend;
        open(null, subjects);
    }

    @SuppressWarnings("unchecked") // Each state was declared by its subject's kind.
    Optional<?> answer(Call call) throws Exception {
        harness.setStateTtlProcessingTime(call.timeMs());
        operator.setCurrentKey(call.key());
        State state = states.get(call.subject().name());
        if (call.verb() == Call.Verb.CLEAR) {
            state.clear();
            return Optional.empty();
        }
        return Optional.ofNullable(
                switch (call.subject().kind()) {
                    case VALUE -> onValue((ValueState<Long>) state, call);
                    case LIST -> onList((ListState<Long>) state, call);
                    case MAP -> onMap((MapState<String, Long>) state, call);
                    case REDUCING, AGGREGATING -> onFold((AppendingState<Long, ?>) state, call);
                });
    }

    /** Takes a snapshot at that time, and starts a new operator from it with these declarations. */
    void restore(long timeMs, List<Subject> subjects) throws Exception {
        harness.setStateTtlProcessingTime(timeMs);
        OperatorSubtaskState snapshot = harness.snapshotWithLocalState(
                        1, timeMs, SavepointType.savepoint(SavepointFormatType.CANONICAL))
                .getJobManagerOwnedState();
        close();
        open(snapshot, subjects);
    }

    void close() throws Exception {
        harness.close();
    }

    private void open(OperatorSubtaskState snapshot, List<Subject> subjects) throws Exception {
        operator = new StreamMap<>(key -> key);
        harness = new KeyedOneInputStreamOperatorTestHarness<>(operator, key -> key, Types.STRING);
        harness.setStateBackend(backend.factory.get());
        harness.initializeState(snapshot);
        harness.open();
        for (Subject subject : subjects) {
            states.put(subject.name(), declare(operator.getKeyedStateStore(), subject));
        }
    }

    private static Object onValue(ValueState<Long> state, Call call) throws IOException {
        if (call.verb() == Call.Verb.READ) {
            return state.value();
        }
        state.update(call.number());
        return null;
    }

    private static Object onList(ListState<Long> state, Call call) throws Exception {
        switch (call.verb()) {
            case WRITE -> state.add(call.number());
            case ADD_ALL -> state.addAll(call.numbers());
            case REPLACE -> state.update(call.numbers());
            default -> {
                // Flink cleans up as its iterators advance, so each is drained.
                List<Long> elements = new ArrayList<>();
                state.get().forEach(elements::add);
                return elements;
            }
        }
        return null;
    }

    private static Object onMap(MapState<String, Long> state, Call call) throws Exception {
        return switch (call.verb()) {
            case WRITE -> {
                state.put(call.mapKey(), call.number());
                yield null;
            }
            case REMOVE -> {
                state.remove(call.mapKey());
                yield null;
            }
            case GET_ENTRY -> state.get(call.mapKey());
            case CONTAINS -> state.contains(call.mapKey());
            case IS_EMPTY -> state.isEmpty();
            default -> {
                // Flink promises no order, and ebbstore that of the keys.
                Map<String, Long> sorted = new TreeMap<>();
                state.entries().forEach(entry -> sorted.put(entry.getKey(), entry.getValue()));
                yield List.copyOf(sorted.entrySet());
            }
        };
    }

    private static Object onFold(AppendingState<Long, ?> state, Call call) throws Exception {
        if (call.verb() == Call.Verb.READ) {
            return state.get();
        }
        state.add(call.number());
        return null;
    }

    private static State declare(KeyedStateStore store, Subject subject) {
        String name = subject.name();
        return switch (subject.kind()) {
            case VALUE -> store.getState(withTtl(new ValueStateDescriptor<>(name, Types.LONG), subject));
            case LIST -> store.getListState(withTtl(new ListStateDescriptor<>(name, Types.LONG), subject));
            case MAP -> store.getMapState(withTtl(new MapStateDescriptor<>(name, Types.STRING, Types.LONG), subject));
            case REDUCING ->
                store.getReducingState(withTtl(new ReducingStateDescriptor<>(name, Long::sum, Types.LONG), subject));
            case AGGREGATING ->
                store.getAggregatingState(withTtl(
                        new AggregatingStateDescriptor<>(name, new CountSumMinMax(), Types.LIST(Types.DOUBLE)),
                        subject));
        };
    }

    private static <D extends StateDescriptor<?, ?>> D withTtl(D descriptor, Subject subject) {
        StateTtlConfig.Builder ttl = StateTtlConfig.newBuilder(Duration.ofMillis(subject.ttlMs()))
                .setUpdateType(
                        subject.renewsOnRead()
                                ? StateTtlConfig.UpdateType.OnReadAndWrite
                                : StateTtlConfig.UpdateType.OnCreateAndWrite)
                .setStateVisibility(
                        subject.returnsExpired()
                                ? StateTtlConfig.StateVisibility.ReturnExpiredIfNotCleanedUp
                                : StateTtlConfig.StateVisibility.NeverReturnExpired)
                .disableCleanupInBackground();
        descriptor.enableTimeToLive(
                (subject.expiredInSnapshots() == Subject.InSnapshots.LEFT_OUT ? ttl.cleanupFullSnapshot() : ttl)
                        .build());
        return descriptor;
    }

    private static final class CountSumMinMax implements AggregateFunction<Long, List<Double>, List<Double>> {
        private static final long serialVersionUID = 1;

        @Override
        public List<Double> createAccumulator() {
            return List.of(0.0, 0.0, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY);
        }

        @Override
        public List<Double> add(Long term, List<Double> stats) {
            double number = term;
            return merge(stats, List.of(1.0, number, number, number));
        }

        @Override
        public List<Double> getResult(List<Double> stats) {
            return stats;
        }

        @Override
        public List<Double> merge(List<Double> a, List<Double> b) {
            return List.of(
                    a.get(0) + b.get(0),
                    a.get(1) + b.get(1),
                    Math.min(a.get(2), b.get(2)),
                    Math.max(a.get(3), b.get(3)));
        }
    }
}
