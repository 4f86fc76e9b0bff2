package ebbstore.bench;

import ebbstore.client.ClosedWindow;
import ebbstore.client.Codecs;
import ebbstore.client.EbbClient;
import ebbstore.client.EventTimeSessionWindows;
import ebbstore.client.Reducer;
import ebbstore.client.ReducingStateDescriptor;
import ebbstore.client.SlidingEventTimeWindows;
import ebbstore.client.TumblingEventTimeWindows;
import ebbstore.client.ValueStateDescriptor;
import ebbstore.client.WindowAssigner;
import ebbstore.client.WindowedAggregatingStateDescriptor;
import ebbstore.client.worker.Collector;
import ebbstore.client.worker.Input;
import ebbstore.client.worker.Job;
import ebbstore.client.worker.KeyedProcessFunction;
import ebbstore.client.worker.Rejection;
import ebbstore.client.worker.RuntimeContext;
import ebbstore.client.worker.Source;
import ebbstore.client.worker.SourceRecord;
import ebbstore.client.worker.ValueState;
import ebbstore.client.worker.WindowedAggregatingState;
import ebbstore.client.worker.Worker;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.function.Supplier;

/** A benchmark job on one worker with the default options. */
final class EbbstoreJob {
    private record Click(String key, long timeMs) {}

    private record Mark(long position, long nanos, Duration cpu) {}

    private final JobLoad load;
    private final Duration duration;
    private volatile Mark first;
    private Mark last;
    private long outputs;

    private EbbstoreJob(JobLoad load, Duration duration) {
        this.load = load;
        this.duration = duration;
    }

    /** Gives the records a second, and prints the CPU time that this process took for each. */
    static long run(String socket, JobLoad load, Duration duration) throws InterruptedException {
        try (EbbClient client = EbbClient.connect("unix:" + socket)) {
            String store = "bench-" + UUID.randomUUID();
            try {
                return new EbbstoreJob(load, duration).measure(client, store);
            } finally {
                client.admin().dropStore(store).join();
            }
        }
    }

    private long measure(EbbClient client, String store) throws InterruptedException {
        Input<Click, Click> input =
                Input.<Click, Click>of("clicks", click -> click).keyBy(Click::key);
        if (load != JobLoad.GET_PUT) {
            input.withEventTime(Click::timeMs, Duration.ZERO);
        }
        Worker.newBuilder(client, store, Job.of(input, function()))
                .setSource(input, this::produce)
                .setSink(written -> outputs += written.size())
                .onCommit(positions -> mark(positions.getOrDefault(input.name(), 0L)))
                .build()
                .run();
        if (load != JobLoad.GET_PUT && outputs == 0) {
            throw new IllegalStateException("No session or window has ended.");
        }
        double records = last.position() - first.position();
        System.err.printf(
                "%.2f microseconds of client CPU a record%n",
                last.cpu().minus(first.cpu()).toNanos() / 1e3 / records);
        return Math.round(records * 1e9 / (last.nanos() - first.nanos()));
    }

    private Handlers function() {
        return switch (load) {
            case GET_PUT -> new GetPut();
            case DENSE, SPARSE -> new Sessions(load.gapMs);
            case TUMBLING -> new Counts(TumblingEventTimeWindows.of(JobLoad.SLIDE));
            case HOPPING -> new Counts(SlidingEventTimeWindows.of(JobLoad.HOPPING_SIZE, JobLoad.SLIDE));
            case SESSION -> new Counts(EventTimeSessionWindows.withGap(Duration.ofMillis(load.gapMs)));
        };
    }

    private void produce(OptionalLong position, Source.Context<Click> ctx) throws InterruptedException {
        if (position.isPresent()) {
            throw new IllegalStateException("The job had to replay, which would spoil the figure.");
        }
        Supplier<String> keys = load.keySequence();
        for (long index = 0; first == null || System.nanoTime() - first.nanos() < duration.toNanos(); ) {
            List<SourceRecord<Click>> batch = new ArrayList<>(JobLoad.BATCH_RECORDS);
            for (; batch.size() < JobLoad.BATCH_RECORDS; index++) {
                batch.add(new SourceRecord<>(index, new Click(keys.get(), load.timeMs(index))));
            }
            ctx.collect(batch);
        }
    }

    private void mark(long position) {
        if (position >= load.warmUpRecords) {
            last = new Mark(position, System.nanoTime(), Work.cpuTime());
            first = Objects.requireNonNullElse(first, last);
        }
    }

    private abstract static class Handlers extends KeyedProcessFunction<Click, Long> {
        @Override
        public void onRejected(Rejection rejection, Context ctx, Collector<Long> out) {
            throw new IllegalStateException(rejection.toString());
        }
    }

    private static final class Counts extends Handlers {
        private final WindowedAggregatingStateDescriptor<Long, Long> descriptor;
        private WindowedAggregatingState<Long, Long> count;

        Counts(WindowAssigner windows) {
            descriptor = ReducingStateDescriptor.ofLongs("count", Reducer.SUM).window(windows);
        }

        @Override
        public void open(RuntimeContext runtime) {
            count = runtime.getWindowedState(descriptor);
        }

        @Override
        public void processElement(Click click, Context ctx, Collector<Long> out) {
            count.add(1L);
        }

        @Override
        public void onWindow(ClosedWindow window, Context ctx, Collector<Long> out) {
            out.collect(window.as(descriptor).orElseThrow());
        }
    }

    private abstract static class WithValue extends Handlers {
        ValueState<byte[]> state;

        @Override
        public void open(RuntimeContext runtime) {
            state = runtime.getState(new ValueStateDescriptor<>("value", Codecs.bytes()));
        }
    }

    private static final class GetPut extends WithValue {
        private final byte[] value = Work.nextValue();

        @Override
        public void processElement(Click click, Context ctx, Collector<Long> out) {
            state.value();
            state.update(value);
        }
    }

    private static final class Sessions extends WithValue {
        private final long gapMs;

        Sessions(long gapMs) {
            this.gapMs = gapMs;
        }

        @Override
        public void processElement(Click click, Context ctx, Collector<Long> out) {
            byte[] session = state.value();
            if (session != null) {
                ctx.timerService().deleteEventTimeTimer(SessionValue.deadlineMs(session));
            }
            state.update(SessionValue.extend(session, click.timeMs() + gapMs));
            ctx.timerService().registerEventTimeTimer(click.timeMs() + gapMs);
        }

        @Override
        public void onTimer(long timestamp, OnTimerContext ctx, Collector<Long> out) {
            out.collect(SessionValue.count(state.value()));
            state.clear();
        }
    }
}
