package ebbstore.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ebbstore.client.worker.Collector;
import ebbstore.client.worker.Job;
import ebbstore.client.worker.RuntimeContext;
import ebbstore.client.worker.Source;
import ebbstore.client.worker.TestJob;
import ebbstore.client.worker.Worker;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class WorkerWindowsTest extends WithJobs {
    private static final Duration SECOND = Duration.ofSeconds(1);

    @Test
    void aLateRecordFiresItsWindowAgainOrIsRejectedAndIsThenForgotten() throws Exception {
        var descriptor = TOTAL.window(TumblingEventTimeWindows.of(SECOND)).allowedLateness(SECOND);
        Job<Object> job = Job.of(clicks, new Handlers() {
            private ebbstore.client.worker.WindowedAggregatingState<Long, Long> count;

            @Override
            public void open(RuntimeContext runtime) {
                count = runtime.getWindowedState(descriptor);
            }

            @Override
            public void processElement(String record, Context ctx, Collector<Object> out) {
                (record.endsWith("stale") ? count.at(-5000) : count).add(1L);
            }

            @Override
            public void onWindow(ClosedWindow window, Context ctx, Collector<Object> out) {
                out.collect(window.as(descriptor).orElseThrow() + (window.isLate() ? " again" : ""));
            }
        });
        try (TestJob<Object> test = TestJob.startHoldingWatermark(client, job)) {
            assertThat(test.send(clicks, "u1 500")).isEmpty();
            assertThat(test.advanceWatermark(999)).containsExactly("1");
            assertThat(test.send(clicks, "u1 600")).containsExactly("2 again");
            assertThat(test.send(clicks, "u1 700 stale")).containsExactly("late");
            assertThat(test.send(clicks, "u1 1500 stale")).containsExactly("late");
            assertThat(test.advanceWatermark(1999)).isEmpty();
            assertThat(test.send(clicks, "u1 800")).containsExactly("late");
            assertHoldsNoRecord(test);
        }
    }

    @Test
    void aRecordWhoseWriteHadItsOwnTtlIsForgotten() throws Exception {
        var name = new ValueStateDescriptor<>("name", Codecs.string()).enableTimeToLive(SECOND);
        Job<Object> job = jobOf(
                runtime -> runtime.getState(name),
                (state, record, ctx, out) -> state.withTtl(SECOND).update(record));
        try (TestJob<Object> test = TestJob.start(client, job)) {
            test.send(clicks, "u1 500");
            assertHoldsNoRecord(test);
        }
    }

    @Test
    void aJobWithWindowsNeedsTheirHandler() {
        Job<Object> job = jobOf(
                runtime -> runtime.getWindowedState(TOTAL.window(EventTimeSessionWindows.withGap(SECOND))),
                (state, record, ctx, out) -> state.add(1L));
        assertThatThrownBy(() -> TestJob.start(client, job))
                .isInstanceOf(EbbException.class)
                .hasMessageContaining("needs onWindow");
    }

    @Test
    void anOrderedInputWaitsForTheWatermarkAndItsLateRecordsGoToTheirHandler() throws Exception {
        clicks.ordered(Codecs.string());
        Job<Object> job = jobOf((record, ctx, out) -> out.collect(record + " at " + ctx.timestamp()))
                .onLate(clicks, (record, ctx, out) -> out.collect("late " + ctx.getCurrentKey()));
        try (TestJob<Object> test = TestJob.startHoldingWatermark(client, job)) {
            assertThat(test.send(clicks, "u1 500")).isEmpty();
            assertThat(test.send(clicks, "u1 500 \ud800")).containsExactly("unreadable");
            assertHoldsNoRecord(test);
            assertThat(test.advanceWatermark(500)).containsExactly("u1 500 at 500");
            assertThat(test.send(clicks, "u2 400")).containsExactly("late u2");
            assertHoldsNoRecord(test);
        }
    }

    @Test
    void payloadsThatDoNotFitInOneRequestAreSplit() throws Exception {
        clicks.ordered(Codecs.string());
        List<String> records = new ArrayList<>(Collections.nCopies(6, "u1 500 " + "x".repeat(2_999_993)));
        records.add(records.get(0) + "x");
        List<Object> outputs = new ArrayList<>();
        Worker.newBuilder(client, store, jobOf((record, ctx, out) -> out.collect(record.length())))
                .setSource(clicks, Source.of(records))
                .setSink(written -> written.forEach(output -> outputs.add(output.value())))
                .build()
                .drainAll();
        assertThat(outputs)
                .containsExactly("oversized", 3_000_000, 3_000_000, 3_000_000, 3_000_000, 3_000_000, 3_000_000);
    }

    @Test
    void countersAndTouchesAnswerInAHandler() throws Exception {
        var views = CounterMapStateDescriptor.ofLongs("views", Codecs.string(), Reducer.SUM)
                .enableTimeToLive(SECOND)
                .expiresWhole();
        Job<Object> job = jobOf(runtime -> runtime.getCounterMapState(views), (state, record, ctx, out) -> {
            out.collect(state.touch());
            state.add("home", 1L);
            out.collect(state.addAndGet("home", 1L));
        });
        try (TestJob<Object> test = TestJob.start(client, job)) {
            assertThat(test.send(clicks, "u1 1")).containsExactly(false, 2L);
            assertThat(test.send(clicks, "u1 2")).containsExactly(true, 4L);
        }
    }

    private static void assertHoldsNoRecord(TestJob<?> test) {
        assertThat(test).extracting("session.records").isEqualTo(Map.of());
    }
}
