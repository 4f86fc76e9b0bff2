package ebbstore.client.worker;

import ebbstore.client.AggregatingStateDescriptor;
import ebbstore.client.CounterMapStateDescriptor;
import ebbstore.client.Internals;
import ebbstore.client.KeyContext;
import ebbstore.client.ListStateDescriptor;
import ebbstore.client.MapStateDescriptor;
import ebbstore.client.ReducingStateDescriptor;
import ebbstore.client.RollingStateDescriptor;
import ebbstore.client.StateDeclaration;
import ebbstore.client.ValueStateDescriptor;
import ebbstore.client.WindowedAggregatingStateDescriptor;
import ebbstore.client.WindowedListStateDescriptor;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Declares a job's states, during {@link KeyedProcessFunction#open}. Keep the handles in fields. */
public final class RuntimeContext {
    private final Set<StateDeclaration<?, ?>> states = new LinkedHashSet<>();
    private boolean isOpening = true;

    private RuntimeContext() {}

    static List<StateDeclaration<?, ?>> statesOf(KeyedProcessFunction<?, ?> function) {
        RuntimeContext runtime = new RuntimeContext();
        function.open(runtime);
        runtime.isOpening = false;
        return List.copyOf(runtime.states);
    }

    public <T> ValueState<T> getState(ValueStateDescriptor<T> descriptor) {
        return new ValueState<>(declare(descriptor), descriptor);
    }

    public <T> ListState<T> getListState(ListStateDescriptor<T> descriptor) {
        return new ListState<>(declare(descriptor), descriptor);
    }

    /** Also for broadcast state. */
    public <K, V> MapState<K, V> getMapState(MapStateDescriptor<K, V> descriptor) {
        return new MapState<>(declare(descriptor), descriptor);
    }

    public <T> ReducingState<T> getReducingState(ReducingStateDescriptor<T> descriptor) {
        return new ReducingState<>(declare(descriptor), descriptor);
    }

    public <I, O> AggregatingState<I, O> getAggregatingState(AggregatingStateDescriptor<I, O> descriptor) {
        return new AggregatingState<>(declare(descriptor), descriptor);
    }

    public <K, N> CounterMapState<K, N> getCounterMapState(CounterMapStateDescriptor<K, N> descriptor) {
        return new CounterMapState<>(declare(descriptor), descriptor);
    }

    public <I, O> WindowedAggregatingState<I, O> getWindowedState(WindowedAggregatingStateDescriptor<I, O> descriptor) {
        return new WindowedAggregatingState<>(declare(descriptor), descriptor);
    }

    public <T> WindowedListState<T> getWindowedState(WindowedListStateDescriptor<T> descriptor) {
        return new WindowedListState<>(declare(descriptor), descriptor);
    }

    public <I, O> RollingState<I, O> getRollingState(RollingStateDescriptor<I, O> descriptor) {
        return new RollingState<>(declare(descriptor), descriptor);
    }

    private KeyContext declare(StateDeclaration<?, ?> descriptor) {
        if (!isOpening) {
            throw new IllegalStateException("Declare state \"" + descriptor.getName() + "\" before open returns.");
        }
        states.add(descriptor);
        return Internals.scopeOf(descriptor, CurrentCall.RUNNER);
    }
}
