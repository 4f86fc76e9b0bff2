package ebbstore.client.conformance;

import com.fasterxml.jackson.databind.JsonNode;
import ebbstore.client.ClosedWindow;
import ebbstore.client.Codecs;
import ebbstore.client.Entry;
import ebbstore.client.ListStateDescriptor;
import ebbstore.client.MapStateDescriptor;
import ebbstore.client.Reducer;
import ebbstore.client.ReducingStateDescriptor;
import ebbstore.client.RollingStateDescriptor;
import ebbstore.client.StateDeclaration;
import ebbstore.client.StateDescriptor;
import ebbstore.client.StateTtlConfig;
import ebbstore.client.StoredEntry;
import ebbstore.client.TimeWindow;
import ebbstore.client.ValueStateDescriptor;
import ebbstore.client.WindowedAggregatingStateDescriptor;
import ebbstore.client.WindowedListStateDescriptor;
import ebbstore.client.WindowedStateDescriptor;
import ebbstore.client.worker.Collector;
import ebbstore.client.worker.ExpiringState;
import ebbstore.client.worker.Job;
import ebbstore.client.worker.KeyedProcessFunction;
import ebbstore.client.worker.ListState;
import ebbstore.client.worker.MapState;
import ebbstore.client.worker.OutputTag;
import ebbstore.client.worker.ReducingState;
import ebbstore.client.worker.Rejection;
import ebbstore.client.worker.RollingState;
import ebbstore.client.worker.RuntimeContext;
import ebbstore.client.worker.ScopedState;
import ebbstore.client.worker.TimerService;
import ebbstore.client.worker.ValueState;
import ebbstore.client.worker.WindowedAggregatingState;
import ebbstore.client.worker.WindowedListState;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;

/** Handlers that follow the scripts of test/workers/script.ts. */
final class ScriptFunction extends KeyedProcessFunction<JsonNode, List<String>> {
    static final OutputTag<List<String>> SIDE = new OutputTag<>("side");
    private static final String RULE = "rule";

    private final JsonNode run;
    private final Map<String, StateDeclaration<?, ?>> descriptors = new HashMap<>();
    private final Map<String, ValueState<String>> values = new HashMap<>();
    private final Map<String, ListState<String>> lists = new HashMap<>();
    private final Map<String, ReducingState<Long>> sums = new HashMap<>();
    private final Map<String, MapState<String, String>> rules = new HashMap<>();
    private final Map<String, WindowedListState<String>> windowedLists = new HashMap<>();
    private final Map<String, WindowedAggregatingState<Long, Long>> windowedSums = new HashMap<>();
    private final Map<String, RollingState<Long, Long>> rollingSums = new HashMap<>();

    ScriptFunction(JsonNode run) {
        this.run = run;
    }

    @Override
    public void open(RuntimeContext runtime) {
        for (JsonNode spec : run.get("states")) {
            String name = spec.get("name").asText();
            if (spec.has("window")) {
                openWindowed(runtime, name, new Step(spec));
                continue;
            }
            switch (spec.get("kind").asText()) {
                case "value" ->
                    values.put(
                            name, runtime.getState(configure(new ValueStateDescriptor<>(name, Codecs.string()), spec)));
                case "list" ->
                    lists.put(
                            name,
                            runtime.getListState(configure(new ListStateDescriptor<>(name, Codecs.string()), spec)));
                case "sum" ->
                    sums.put(
                            name,
                            runtime.getReducingState(
                                    configure(ReducingStateDescriptor.ofLongs(name, Reducer.SUM), spec)));
                default ->
                    rules.put(
                            name,
                            runtime.getMapState(configure(
                                    new MapStateDescriptor<>(name, Codecs.string(), Codecs.string()).asBroadcastState(),
                                    spec)));
            }
        }
    }

    @Override
    public void processElement(JsonNode record, Context ctx, Collector<List<String>> out) throws Exception {
        new Handling("record", Objects.requireNonNullElse(ctx.timestamp(), 0L), ctx, out).follow(record.path("do"));
    }

    Job.Handler<JsonNode, List<String>> lateHandler(JsonNode script) {
        return (record, ctx, out) -> new Handling("late", ctx.timestamp(), ctx, out).follow(script);
    }

    @Override
    public void onTimer(long timestamp, OnTimerContext ctx, Collector<List<String>> out) throws Exception {
        new Handling("timer " + ctx.namespace() + " " + timestamp, timestamp, ctx, out)
                .follow(run.get("onTimer").path(ctx.namespace().toString()));
    }

    @Override
    public void onExpiry(StoredEntry stored, Context ctx, Collector<List<String>> out) throws Exception {
        Entry<?> entry = stored.as(descriptors.get(stored.state())).orElseThrow();
        long deadlineMs = entry.expiresAtMs().orElseThrow();
        Object value = entry.value() instanceof Map.Entry<?, ?> rule ? rule.getValue() : entry.value();
        new Handling("expiry " + stored.state() + " " + value + " " + deadlineMs, deadlineMs, ctx, out)
                .follow(run.get("onExpiry"));
    }

    @Override
    public void onWindow(ClosedWindow window, Context ctx, Collector<List<String>> out) throws Exception {
        Object content = window.as((WindowedStateDescriptor<?, ?, ?, ?>) descriptors.get(window.state()))
                .orElseThrow();
        Object value = content instanceof List<?> list ? String.join(",", texts(list.toArray())) : content;
        TimeWindow bounds = window.bounds();
        String what = String.join(" ", texts("window", window.state(), bounds.startMs(), bounds.endMs(), value));
        new Handling(what + (window.isLate() ? " late" : ""), bounds.endMs() - 1, ctx, out).follow(run.get("onWindow"));
    }

    @Override
    public void onRejected(Rejection rejection, Context ctx, Collector<List<String>> out) {
        out.collect(texts(
                "rejected",
                rejection.reason(),
                rejection.input(),
                rejection.record().offset(),
                rejection.message()));
    }

    @Override
    protected boolean handlesTimers() {
        return run.has("onTimer");
    }

    @Override
    protected boolean handlesExpiries() {
        return run.has("onExpiry");
    }

    @Override
    protected boolean handlesWindows() {
        return run.has("onWindow");
    }

    @SuppressWarnings("unchecked") // Lists hold text, and sums integers.
    private void openWindowed(RuntimeContext runtime, String name, Step spec) {
        StateDescriptor<?, ?, ?> content = spec.text("kind").equals("list")
                ? new ListStateDescriptor<>(name, Codecs.string())
                : ReducingStateDescriptor.ofLongs(name, Reducer.SUM);
        StateDeclaration<?, ?> state = Windows.of(spec, "Ms").over(configure(content, spec.fields()));
        descriptors.put(name, state);
        if (state instanceof WindowedListStateDescriptor) {
            windowedLists.put(name, runtime.getWindowedState((WindowedListStateDescriptor<String>) state));
        } else if (state instanceof RollingStateDescriptor) {
            rollingSums.put(name, runtime.getRollingState((RollingStateDescriptor<Long, Long>) state));
        } else {
            windowedSums.put(name, runtime.getWindowedState((WindowedAggregatingStateDescriptor<Long, Long>) state));
        }
    }

    private <D extends StateDescriptor<?, ?, ?>> D configure(D descriptor, JsonNode spec) {
        StateTtlConfig.UpdateType renewal = switch (spec.path("renew").asText()) {
            case "read-and-write" -> StateTtlConfig.UpdateType.OnReadAndWrite;
            case "never" -> StateTtlConfig.UpdateType.OnCreate;
            default -> StateTtlConfig.UpdateType.OnCreateAndWrite;
        };
        ScriptWorker.duration(spec, "ttlMs")
                .ifPresent(ttl -> descriptor.enableTimeToLive(
                        StateTtlConfig.newBuilder(ttl).setUpdateType(renewal).build()));
        if (spec.path("time").asText().equals("event")) {
            descriptor.inEventTime();
        }
        if (spec.path("notify").asBoolean()) {
            descriptor.notifyOnExpiry();
        }
        descriptors.put(descriptor.getName(), descriptor);
        return descriptor;
    }

    private static List<String> texts(Object... parts) {
        return Arrays.stream(parts).map(part -> Objects.toString(part, "-")).toList();
    }

    private final class Handling {
        private final String what;
        private final long baseMs;
        private final Context ctx;
        private final Collector<List<String>> out;

        Handling(String what, long baseMs, Context ctx, Collector<List<String>> out) {
            this.what = what;
            this.baseMs = baseMs;
            this.ctx = ctx;
            this.out = out;
        }

        void follow(JsonNode script) throws InterruptedException {
            for (JsonNode step : script) {
                perform(step, step.path(1).asText(), step.path(2));
            }
        }

        private void perform(JsonNode step, String first, JsonNode second) throws InterruptedException {
            long number = step.path(1).asLong();
            switch (step.get(0).asText()) {
                case "emit" -> out.collect(texts(first));
                case "side" -> ctx.output(SIDE, texts(first));
                case "emitAndChange" -> {
                    List<String> list = new ArrayList<>(texts(first));
                    out.collect(list);
                    list.set(0, "changed");
                }
                case "note" -> {
                    long watermarkMs = ctx.timerService().currentWatermark();
                    out.collect(texts(
                            what,
                            ctx.stateTime().isPresent() ? ctx.stateTime().getAsLong() : null,
                            watermarkMs == Long.MIN_VALUE ? null : watermarkMs));
                }
                case "show" -> out.collect(texts(first, read(first)));
                case "showEntry" -> {
                    Entry<String> entry = values.get(first).entry();
                    out.collect(entry == null ? texts(first, null) : texts(first, entry.value(), entry.timestampMs()));
                }
                case "put" -> put(first, second.asText(), step.path(3));
                case "putLarge" -> put(first, "x".repeat(second.asInt()), step.path(3));
                case "putUnstorable" -> put(first, "\ud800", step.path(3));
                case "bump" -> {
                    long count = Long.parseLong(
                            Objects.requireNonNullElse(values.get(first).value(), "0"));
                    values.get(first).update(Long.toString(count + 1));
                }
                case "append" -> append(first, second.asText(), step.path(3));
                case "add" -> add(first, second.asLong(), step.path(3));
                case "addAndShow" ->
                    out.collect(texts(
                            first,
                            sums.containsKey(first)
                                    ? sums.get(first).addAndGet(second.asLong())
                                    : rollingSums.get(first).addAndGet(second.asLong())));
                case "clear" ->
                    Stream.of(values, lists, sums, rules, windowedLists, windowedSums, rollingSums)
                            .map(kind -> kind.get(first))
                            .filter(Objects::nonNull)
                            .forEach(ScopedState::clear);
                case "erase" -> ctx.erase();
                case "timer" -> {
                    if (baseMs + number <= step.path(3).asLong(Long.MAX_VALUE)) {
                        timers(second).registerEventTimeTimer(baseMs + number);
                    }
                }
                case "deleteTimer" -> timers(second).deleteEventTimeTimer(baseMs + number);
                case "processingTimer" -> timers(second).registerProcessingTimeTimer(baseMs + number);
                case "sleep", "block" -> Thread.sleep(number);
                case "hang" -> new Semaphore(0).acquireUninterruptibly();
                case "throw" -> throw new IllegalStateException("Thrown on purpose.");
                default -> throw new IllegalArgumentException("There is no step " + step);
            }
        }

        private TimerService timers(JsonNode namespace) {
            return ctx.timerService().inNamespace(namespace.asText(""));
        }

        private Object read(String state) {
            if (lists.containsKey(state)) {
                return String.join(",", lists.get(state).get());
            }
            if (windowedLists.containsKey(state)) {
                return String.join(",", windowedLists.get(state).get());
            }
            if (windowedSums.containsKey(state)) {
                return windowedSums.get(state).get();
            }
            if (rollingSums.containsKey(state)) {
                return rollingSums.get(state).get();
            }
            if (rules.containsKey(state)) {
                return rules.get(state).get(RULE);
            }
            return sums.containsKey(state)
                    ? sums.get(state).get()
                    : values.get(state).value();
        }

        private void put(String state, String text, JsonNode ownTtlMs) {
            if (rules.containsKey(state)) {
                withTtl(rules.get(state), ownTtlMs).put(RULE, text);
            } else {
                withTtl(values.get(state), ownTtlMs).update(text);
            }
        }

        private void append(String state, String text, JsonNode afterMs) {
            if (lists.containsKey(state)) {
                at(lists.get(state), afterMs).add(text);
            } else {
                at(windowedLists.get(state), afterMs).add(text);
            }
        }

        private void add(String state, long term, JsonNode afterMs) {
            if (sums.containsKey(state)) {
                at(sums.get(state), afterMs).add(term);
            } else if (rollingSums.containsKey(state)) {
                at(rollingSums.get(state), afterMs).add(term);
            } else {
                at(windowedSums.get(state), afterMs).add(term);
            }
        }

        private <S extends ScopedState<?, S>> S at(S state, JsonNode afterMs) {
            return afterMs.isNumber() ? state.at(baseMs + afterMs.asLong()) : state;
        }

        private <S extends ExpiringState<?, S>> S withTtl(S state, JsonNode ownTtlMs) {
            return ownTtlMs.isNumber() ? state.withTtl(Duration.ofMillis(ownTtlMs.asLong())) : state;
        }
    }
}
