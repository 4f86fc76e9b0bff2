package ebbstore.client.conformance;

import ebbstore.client.AggregatingState;
import ebbstore.client.KeyContext;
import ebbstore.client.ListState;
import ebbstore.client.MapState;
import ebbstore.client.Operations;
import ebbstore.client.Range;
import ebbstore.client.State;
import ebbstore.client.ValueState;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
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
        } else if (state instanceof ListState) {
            return onList((ListState<String>) state, step);
        } else if (state instanceof MapState) {
            return onMap((MapState<String, String>) state, step);
        }
        return onFold((AggregatingState<Object, Object>) state, step, Descriptors.takesLongs(declared));
    }

    private static CompletableFuture<?> onValue(ValueState<String> state, Step step) {
        String value = step.text("value");
        return switch (step.verb()) {
            case "get" -> state.value();
            case "inspect" -> state.entry();
            case "put" ->
                step.flag("ifAbsent")
                        ? state.updateIfAbsent(value)
                        : step.flag("ifNewer") ? state.updateIfNewer(value) : state.update(value);
            case "expect" -> value == null ? state.expectAbsent() : state.expect(value);
            default -> throw unknown(step);
        };
    }

    private static CompletableFuture<?> onList(ListState<String> state, Step step) {
        List<String> values = Collections.nCopies(Math.max(1, step.count("copies")), step.texts("values")).stream()
                .flatMap(List::stream)
                .toList();
        return switch (step.verb()) {
            case "append" -> state.addAll(values);
            case "replace" -> state.update(values);
            default -> onRange(state.range(), step);
        };
    }

    private static CompletableFuture<?> onMap(MapState<String, String> state, Step step) {
        String mapKey = step.text("mapKey");
        String value = step.text("value");
        return switch (step.verb()) {
            case "get" -> state.get(mapKey);
            case "inspect" -> state.entry(mapKey);
            case "put" ->
                step.flag("ifAbsent")
                        ? state.putIfAbsent(mapKey, value)
                        : step.flag("ifNewer") ? state.putIfNewer(mapKey, value) : state.put(mapKey, value);
            case "remove" -> state.remove(mapKey);
            case "expect" -> value == null ? state.expectAbsent(mapKey) : state.expect(mapKey, value);
            default -> onRange(state.range(step.text("from"), step.text("to")), step);
        };
    }

    private static CompletableFuture<?> onRange(Range<?> whole, Step step) {
        Range<?> range = (step.flag("reverse") ? whole.reversed() : whole).pageSize(step.count("pageSize"));
        return switch (step.verb()) {
            case "range" -> (step.has("limit") ? range.limit(step.number("limit")) : range).values();
            case "count" -> range.count();
            default -> throw unknown(step);
        };
    }

    private static CompletableFuture<?> onFold(AggregatingState<Object, Object> state, Step step, boolean takesLongs) {
        return switch (step.verb()) {
            case "get" -> state.get();
            case "inspect" -> state.entry();
            case "add" ->
                state.add(
                                takesLongs
                                        ? (Object) step.number("value")
                                        : (Object) step.fields().get("value").asDouble())
                        .thenApply(result -> result.orElse("late"));
            default -> throw unknown(step);
        };
    }

    private static IllegalArgumentException unknown(Step step) {
        return new IllegalArgumentException("This kind of state cannot " + step.verb() + ".");
    }
}
