package ebbstore.kafka.member;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import ebbstore.client.AggregatingStateDescriptor;
import ebbstore.client.Bytes;
import ebbstore.client.ClosedWindow;
import ebbstore.client.Codecs;
import ebbstore.client.EventTimeSessionWindows;
import ebbstore.client.MapStateDescriptor;
import ebbstore.client.Reducer;
import ebbstore.client.ReducingStateDescriptor;
import ebbstore.client.Stats;
import ebbstore.client.ValueStateDescriptor;
import ebbstore.client.WindowedAggregatingStateDescriptor;
import ebbstore.client.worker.Collector;
import ebbstore.client.worker.Input;
import ebbstore.client.worker.Job;
import ebbstore.client.worker.KeyedProcessFunction;
import ebbstore.client.worker.MapState;
import ebbstore.client.worker.ReducingState;
import ebbstore.client.worker.Rejection;
import ebbstore.client.worker.RuntimeContext;
import ebbstore.client.worker.ValueState;
import ebbstore.client.worker.WindowedAggregatingState;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** The jobs that test/kafka/README.md specifies. */
final class Jobs {
    record Plan(Job<Object> job, List<Input<ConsumerRecord<byte[], byte[]>, ?>> inputs) {}

    private Jobs() {}

    static Plan named(String name) {
        return switch (name) {
            case "count" -> planOf(keyed("in"), new Count());
            case "tagged" -> planOf(keyed("in"), new Tagged());
            case "merge" -> merge();
            case "visits" -> planOf(requests(), new Visits());
            default -> throw new IllegalArgumentException("There is no job \"" + name + "\".");
        };
    }

    private static <T> Plan planOf(Input<ConsumerRecord<byte[], byte[]>, T> input, Summing<T> function) {
        return new Plan(Job.of(input, function), List.of(input));
    }

    private static Plan merge() {
        var rules = raw("rules").broadcast().withEventTime(ConsumerRecord::timestamp, Duration.ZERO);
        var left = keyed("left").withEventTime(ConsumerRecord::timestamp, Duration.ZERO);
        var right = keyed("right").withEventTime(ConsumerRecord::timestamp, Duration.ZERO);
        Merge function = new Merge();
        Job<Object> job =
                Job.of(rules, function).connect(left, function.side("left")).connect(right, function.side("right"));
        return new Plan(job, List.of(rules, left, right));
    }

    private static Input<ConsumerRecord<byte[], byte[]>, ConsumerRecord<byte[], byte[]>> raw(String name) {
        return Input.of(name, record -> record);
    }

    private static Input<ConsumerRecord<byte[], byte[]>, ConsumerRecord<byte[], byte[]>> keyed(String name) {
        return raw(name).keyByBytes(record -> record.key() == null ? null : Bytes.of(record.key()));
    }

    private static Input<ConsumerRecord<byte[], byte[]>, JsonNode> requests() {
        return Input.of("requests", (ConsumerRecord<byte[], byte[]> record) -> Member.JSON.readTree(record.value()))
                .keyBy(request -> request.get("visitor").asText())
                .withEventTime(request -> request.get("time_ms").asLong(), Duration.ofSeconds(60));
    }

    private static String textOf(ConsumerRecord<byte[], byte[]> record) {
        return record.value() == null ? "" : new String(record.value(), UTF_8);
    }

    private abstract static class Summing<T> extends KeyedProcessFunction<T, Object> {
        ReducingState<Long> sum;

        private final String name;

        Summing(String name) {
            this.name = name;
        }

        @Override
        public void open(RuntimeContext runtime) {
            sum = runtime.getReducingState(ReducingStateDescriptor.ofLongs(name, Reducer.SUM));
        }

        @Override
        public void onRejected(Rejection rejection, Context ctx, Collector<Object> out) {
            Member.print(Member.event("rejected")
                    .put("reason", rejection.reason())
                    .put("offset", rejection.record().offset()));
        }
    }

    private static final class Count extends Summing<ConsumerRecord<byte[], byte[]>> {
        Count() {
            super("count");
        }

        @Override
        public void processElement(ConsumerRecord<byte[], byte[]> record, Context ctx, Collector<Object> out) {
            // The sum comes with the call, where addAndGet would wait for the server.
            out.collect(Objects.requireNonNullElse(sum.get(), 0L) + 1);
            sum.add(1L);
        }
    }

    private static final class Tagged extends Summing<ConsumerRecord<byte[], byte[]>> {
        record Count(long count, String tag, String previous, String padding) {}

        private ValueState<String> tag;

        Tagged() {
            super("count");
        }

        @Override
        public void open(RuntimeContext runtime) {
            super.open(runtime);
            tag = runtime.getState(new ValueStateDescriptor<>("tag", Codecs.string()));
        }

        @Override
        public void processElement(ConsumerRecord<byte[], byte[]> record, Context ctx, Collector<Object> out) {
            if (record.value() == null) {
                sum.clear();
                tag.clear();
                return;
            }
            String previous = Objects.requireNonNullElse(tag.value(), "");
            String next = UUID.randomUUID().toString();
            tag.update(next);
            String padding = "x".repeat(record.value().length == 0 ? 0 : Integer.parseInt(textOf(record)));
            out.collect(new Count(sum.addAndGet(1L), next, previous, padding));
        }
    }

    private static final class Merge extends Summing<ConsumerRecord<byte[], byte[]>> {
        private MapState<String, String> rules;

        Merge() {
            super("count");
        }

        @Override
        public void open(RuntimeContext runtime) {
            super.open(runtime);
            rules = runtime.getMapState(
                    new MapStateDescriptor<>("rules", Codecs.string(), Codecs.string()).asBroadcastState());
        }

        @Override
        public void processElement(ConsumerRecord<byte[], byte[]> rule, Context ctx, Collector<Object> out) {
            rules.put("mode", textOf(rule));
        }

        @Override
        public void onTimer(long timestamp, OnTimerContext ctx, Collector<Object> out) {
            out.collect("timer " + timestamp);
        }

        Job.Handler<ConsumerRecord<byte[], byte[]>, Object> side(String input) {
            return (record, ctx, out) -> {
                if (!textOf(record).isEmpty()) {
                    ctx.timerService().registerEventTimeTimer(Long.parseLong(textOf(record)));
                }
                out.collect(
                        input + " " + sum.addAndGet(1L) + " " + Objects.requireNonNullElse(rules.get("mode"), "none"));
            };
        }
    }

    private static final class Visits extends Summing<JsonNode> {
        private static final Duration PAUSE = Duration.ofSeconds(20);
        private static final WindowedAggregatingStateDescriptor<Double, Stats> VISIT =
                AggregatingStateDescriptor.stats("visit").window(EventTimeSessionWindows.withGap(PAUSE));

        record Visit(String visitor, long first_ms, long last_ms, long requests, long bytes) {}

        private WindowedAggregatingState<Double, Stats> visit;

        Visits() {
            super("requests");
        }

        @Override
        public void open(RuntimeContext runtime) {
            visit = runtime.getWindowedState(VISIT);
            super.open(runtime);
        }

        @Override
        public void processElement(JsonNode request, Context ctx, Collector<Object> out) {
            sum.add(1L);
            visit.add(request.get("bytes").asDouble());
        }

        @Override
        public void onWindow(ClosedWindow window, Context ctx, Collector<Object> out) {
            Stats bytes = window.as(VISIT).orElseThrow();
            long lastMs = window.bounds().endMs() - PAUSE.toMillis();
            out.collect(new Visit(
                    ctx.getCurrentKey(), window.bounds().startMs(), lastMs, bytes.count(), (long) bytes.sum()));
        }
    }
}
