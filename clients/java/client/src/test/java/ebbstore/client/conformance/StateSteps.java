package ebbstore.client.conformance;

import ebbstore.client.AbstractListState;
import ebbstore.client.AbstractMapState;
import ebbstore.client.AbstractWindowAggregate;
import ebbstore.client.AggregatingState;
import ebbstore.client.CounterMapState;
import ebbstore.client.KeyContext;
import ebbstore.client.ListState;
import ebbstore.client.MapState;
import ebbstore.client.Operations;
import ebbstore.client.Range;
import ebbstore.client.RollingState;
import ebbstore.client.SingleEntryState;
import ebbstore.client.State;
import ebbstore.client.ValueState;
import ebbstore.client.WindowedAggregatingState;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The steps on one state. Each scenario's values are strings, which the casts here rely on. */
@SuppressWarnings("unchecked")
final class StateSteps {
    private StateSteps() {}

    static CompletableFuture<?> start(Operations target, Step step, String name, Step declared) {
        KeyContext context =
                declared.text("scope", "keyed").equals("keyed") ? target.key(step.text("key", "k")) : target.unkeyed();
        context = context.inNamespace(step.text("namespace", ""));
        context = step.has("time") ? context.at(step.number("time")) : context;
        context = step.has("ttl") ? context.withTtl(Duration.ofMillis(step.number("ttl"))) : context;
        context = step.flag("peek") || step.verb().equals("inspect") ? context.peeking() : context;
        State state = (State) context.state(Descriptors.of(name, declared));
        if (step.verb().equals("clear")) {
            return state.clear();
        } else if (state instanceof ValueState) {
            return onValue((ValueState<String>) state, step);
        } else if (state instanceof AbstractListState) {
            return onList((AbstractListState<String>) state, step);
        } else if (step.verb().equals("add")) {
            Object term = Descriptors.takesLongs(declared)
                    ? (Object) step.number("value")
                    : (Object) step.fields().get("value").asDouble();
            return add(state, step.text("mapKey"), term);
        } else if (state instanceof AbstractMapState) {
            return onMap((AbstractMapState<String, ?>) state, step);
        }
        return onFold((SingleEntryState<?>) state, step);
    }

    private static CompletableFuture<?> onValue(ValueState<String> state, Step step) {
        String value = step.text("value");
        return switch (step.verb()) {
            case "get" -> state.value();
            case "inspect" -> state.entry();
            case "touch" -> state.touch();
            case "put" ->
                step.flag("ifAbsent")
                        ? state.updateIfAbsent(value)
                        : step.flag("ifNewer") ? state.updateIfNewer(value) : state.update(value);
            case "expect" -> value == null ? state.expectAbsent() : state.expect(value);
            default -> throw unknown(step);
        };
    }

    private static CompletableFuture<?> onList(AbstractListState<String> state, Step step) {
        List<String> values = Collections.nCopies(Math.max(1, step.count("copies")), step.texts("values")).stream()
                .flatMap(List::stream)
                .toList();
        return switch (step.verb()) {
            case "append" -> state.addAll(values);
            case "replace" -> ((ListState<String>) state).update(values);
            case "touch" -> ((ListState<String>) state).touch();
            default -> onRange(state.range(), step);
        };
    }

    private static CompletableFuture<?> onMap(AbstractMapState<String, ?> state, Step step) {
        String mapKey = step.text("mapKey");
        return switch (step.verb()) {
            case "get" -> state.get(mapKey);
            case "inspect" -> state.entry(mapKey);
            case "put", "expect" -> onMapValue((MapState<String, String>) state, mapKey, step);
            case "remove" -> state.remove(mapKey);
            case "touch" -> mapKey == null ? state.touch() : state.touch(mapKey);
            default -> onRange(state.range(step.text("from"), step.text("to")), step);
        };
    }

    private static CompletableFuture<?> onMapValue(MapState<String, String> state, String mapKey, Step step) {
        String value = step.text("value");
        if (step.verb().equals("expect")) {
            return value == null ? state.expectAbsent(mapKey) : state.expect(mapKey, value);
        }
        return step.flag("ifAbsent")
                ? state.putIfAbsent(mapKey, value)
                : step.flag("ifNewer") ? state.putIfNewer(mapKey, value) : state.put(mapKey, value);
    }

    private static CompletableFuture<?> onRange(Range<?> whole, Step step) {
        Range<?> range = (step.flag("reverse") ? whole.reversed() : whole).pageSize(step.count("pageSize"));
        range = step.has("fromTime") ? range.since(step.number("fromTime")) : range;
        range = step.has("toTime") ? range.before(step.number("toTime")) : range;
        return switch (step.verb()) {
            case "range" -> (step.has("limit") ? range.limit(step.number("limit")) : range).values();
            case "count" -> range.count();
            default -> throw unknown(step);
        };
    }

    private static CompletableFuture<?> onFold(SingleEntryState<?> state, Step step) {
        return switch (step.verb()) {
            case "get" ->
                state instanceof AggregatingState<?, ?> plain
                        ? plain.get()
                        : ((AbstractWindowAggregate<?, ?>) state).get();
            case "inspect" -> state.entry();
            case "touch" -> ((AggregatingState<?, ?>) state).touch();
            default -> throw unknown(step);
        };
    }

    private static CompletableFuture<?> add(State state, String mapKey, Object term) {
        CompletableFuture<Optional<Object>> added;
        if (state instanceof WindowedAggregatingState) {
            return ((WindowedAggregatingState<Object, ?>) state).add(term);
        } else if (state instanceof RollingState) {
            added = ((RollingState<Object, Object>) state).add(term);
        } else if (state instanceof CounterMapState) {
            added = ((CounterMapState<String, Object>) state).add(mapKey, term);
        } else {
            added = ((AggregatingState<Object, Object>) state).add(term);
        }
        return added.thenApply(result -> result.orElse("late"));
    }

    private static IllegalArgumentException unknown(Step step) {
        return new IllegalArgumentException("This kind of state cannot " + step.verb() + ".");
    }
}
