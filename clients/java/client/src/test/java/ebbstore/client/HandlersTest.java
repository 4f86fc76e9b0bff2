package ebbstore.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ebbstore.client.worker.Collector;
import ebbstore.client.worker.HandlerException;
import ebbstore.client.worker.Job;
import ebbstore.client.worker.OutputTag;
import ebbstore.client.worker.TestJob;
import ebbstore.client.worker.TimerService;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What a handler can do, seen through a {@link TestJob}. */
class HandlersTest extends WithJobs {
    private static final OutputTag<String> NOTES = new OutputTag<>("notes");

    private static final class Timers extends Handlers {
        @Override
        public void processElement(String record, Context ctx, Collector<Object> out) {
            TimerService timers = ctx.timerService();
            timers.inNamespace("kept").registerEventTimeTimer(ctx.timestamp() + 1000);
            timers.inNamespace("deleted").registerEventTimeTimer(ctx.timestamp() + 1000);
            timers.inNamespace("deleted").deleteEventTimeTimer(ctx.timestamp() + 1000);
            timers.inNamespace("clock").registerProcessingTimeTimer(timers.currentProcessingTime() + 60_000);
        }

        @Override
        public void onTimer(long timestamp, OnTimerContext ctx, Collector<Object> out) {
            out.collect(ctx.getCurrentKey() + " " + ctx.namespace() + " " + ctx.timestamp());
            ctx.output(NOTES, ctx.timeDomain().name());
        }
    }

    @Test
    void timersFireInBothDomainsWithTheirNamespaces() throws Exception {
        try (TestJob<Object> test = TestJob.start(client, Job.of(clicks, new Timers()))) {
            test.advanceClock(Duration.ofSeconds(1));
            assertThat(test.send(clicks, "a 5000")).isEmpty();
            assertThat(test.advanceWatermark(5999)).isEmpty();
            assertThat(test.advanceWatermark(6000)).containsExactly("a kept 6000");
            assertThat(test.sideOutput(NOTES)).containsExactly("EVENT_TIME");
            assertThat(test.advanceClock(Duration.ofMinutes(1))).containsExactly("a clock 61000");
            assertThat(test.sideOutput(NOTES)).containsExactly("PROCESSING_TIME");
        }
        assertThat(client.admin().listStores().join().toString()).doesNotContain("test-");
    }

    @Test
    void recordsMoveTheWatermarkUnlessItIsHeld() throws Exception {
        Job<Object> job = Job.of(clicks, new Timers());
        try (TestJob<Object> moving = TestJob.start(client, job);
                TestJob<Object> held = TestJob.startHoldingWatermark(client, job)) {
            moving.send(clicks, "a 5000");
            held.send(clicks, "a 5000");
            assertThat(moving.send(clicks, "b 9000")).containsExactly("a kept 6000");
            assertThat(held.send(clicks, "b 9000")).isEmpty();
            assertThat(held.advanceWatermark(6000)).containsExactly("a kept 6000");
        }
    }

    @Test
    void aTestGoesOnAfterAHandlerThrew() throws Exception {
        IOException cause = new IOException("No route.");
        Job<Object> job = jobOf(runtime -> runtime.getReducingState(TOTAL), (total, record, ctx, out) -> {
            out.collect(total.addAndGet(1L));
            if (record.endsWith("fail")) {
                throw cause;
            }
        });
        try (TestJob<Object> test = TestJob.start(client, job)) {
            test.send(clicks, "a 1");
            assertThatThrownBy(() -> test.send(clicks, "a 2 fail"))
                    .isInstanceOfSatisfying(HandlerException.class, error -> {
                        assertThat(error.getCause()).isSameAs(cause);
                        assertThat(error.input()).hasValue("clicks");
                        assertThat(error.offset()).hasValue(1);
                    });
            assertThat(test.send(clicks, "a 3")).containsExactly(2L);
            assertThat(test.store().key("a").state(TOTAL).get().join()).hasValue(2L);
        }
    }

    @Test
    void anUnstorableWriteRejectsItsRecordEvenIfTheHandlerCatchesIt() throws Exception {
        var tags = new MapStateDescriptor<>("tags", Codecs.string(), Codecs.string());
        Job<Object> job = jobOf(runtime -> runtime.getMapState(tags), (map, record, ctx, out) -> {
            map.put(record.substring(0, 3), "");
            // The read sends the put, so the server has to replay to undo it.
            out.collect(map.keys());
            try {
                map.inNamespace(record.endsWith("namespace") ? "\ud800" : "n").put("text", record);
            } catch (RuntimeException error) {
                out.collect("caught");
            }
        });
        try (TestJob<Object> test = TestJob.start(client, job)) {
            assertThat(test.send(clicks, "a 1 \ud800")).containsExactly("unstorable");
            assertThat(test.send(clicks, "a 2 namespace")).containsExactly("unstorable");
            assertThat(test.send(clicks, "a 3")).containsExactly(List.of("a 3"));
        }
    }

    @Test
    void customFoldsRunInTheHandler() throws Exception {
        var joined =
                new ReducingStateDescriptor<String>("joined", (left, right) -> left + "," + right, Codecs.string());
        Job<Object> job = jobOf(runtime -> runtime.getReducingState(joined), (fold, record, ctx, out) -> {
            fold.add(record);
            out.collect(fold.addAndGet("x"));
            out.collect(fold.get());
        });
        try (TestJob<Object> test = TestJob.start(client, job)) {
            test.send(clicks, "a 1");
            assertThat(test.send(clicks, "a 2")).containsExactly("a 1,x,a 2,x", "a 1,x,a 2,x");
        }
    }

    @Test
    void mapsHaveRangesAndConditionalWrites() throws Exception {
        var seen = new MapStateDescriptor<>("seen", Codecs.int64(), Codecs.string());
        Job<Object> job = jobOf(runtime -> runtime.getMapState(seen), (map, record, ctx, out) -> {
            map.putAll(Map.of(1L, "one", 2L, "two", 3L, "three"));
            map.remove(1L);
            out.collect(List.of(map.putIfAbsent(2L, "again"), map.contains(1L), map.get(2L), map.values()));
            out.collect(map.range(3L, null).count().join());
            map.clear();
            out.collect(map.isEmpty());
        });
        try (TestJob<Object> test = TestJob.start(client, job)) {
            assertThat(test.send(clicks, "a 1"))
                    .containsExactly(List.of(Outcome.EXISTS, false, "two", List.of("two", "three")), 1L, true);
        }
    }

    @Test
    void aNamespaceIsApartFromTheCarriedValue() throws Exception {
        Job<Object> job = jobOf(runtime -> runtime.getState(NAME), (name, record, ctx, out) -> {
            name.update("plain");
            out.collect(name.inNamespace("w").value());
            name.inNamespace("w").update("window");
            out.collect(List.of(
                    name.value(),
                    name.updateIfAbsent("other"),
                    name.value(),
                    name.inNamespace("w").value()));
            ctx.erase();
            out.collect(name.value());
        });
        try (TestJob<Object> test = TestJob.start(client, job)) {
            assertThat(test.send(clicks, "a 1"))
                    .containsExactly(null, List.of("plain", Outcome.EXISTS, "plain", "window"), null);
        }
    }

    @Test
    void aHandlerCanWriteMoreThanOneMessageHolds() throws Exception {
        var parts = new ListStateDescriptor<>("parts", Codecs.bytes());
        Job<Object> job = jobOf(runtime -> runtime.getListState(parts), (list, record, ctx, out) -> {
            if (record.endsWith("whole")) {
                list.add(new byte[17 << 20]);
            }
            IntStream.range(0, 40).forEach(index -> list.add(new byte[500_000]));
            out.collect(list.range().count().join());
        });
        try (TestJob<Object> test = TestJob.start(client, job)) {
            assertThat(test.send(clicks, "a 1 whole")).containsExactly("oversized");
            assertThat(test.send(clicks, "a 2")).containsExactly(40L);
        }
    }

    @Test
    void aRangeCanHaveThousandsOfPages() throws Exception {
        var numbers = new ListStateDescriptor<>("numbers", Codecs.int64());
        Job<Object> job = jobOf(runtime -> runtime.getListState(numbers), (list, record, ctx, out) -> {
            list.addAll(Collections.nCopies(4000, 7L));
            out.collect(list.range().pageSize(1).values().join().size());
        });
        try (TestJob<Object> test = TestJob.start(client, job)) {
            assertThat(test.send(clicks, "a 1")).containsExactly(4000);
        }
    }

    record Basket(String owner, List<StringBuilder> items) {}

    record Price(String item, long cents) {}

    @Test
    void outputsAreCopiedUnlessTheyAreImmutable() throws Exception {
        Price price = new Price("tea", 250);
        Job<Object> job = jobOf((record, ctx, out) -> {
            Basket basket = new Basket("a", new ArrayList<>(List.of(new StringBuilder("tea"))));
            out.collect(basket);
            out.collect(price);
            basket.items().remove(0).append(" changed");
        });
        try (TestJob<Object> test = TestJob.start(client, job)) {
            List<Object> outputs = test.send(clicks, "a 1");
            assertThat(outputs.get(0)).hasToString("Basket[owner=a, items=[tea]]");
            assertThat(outputs.get(1)).isSameAs(price);
        }
    }

    @Test
    void aContextAndItsStateFailAfterTheHandlerHasReturned() throws Exception {
        List<Runnable> uses = new CopyOnWriteArrayList<>();
        Job<Object> job = jobOf(runtime -> runtime.getState(NAME), (name, record, ctx, out) -> {
            TimerService timers = ctx.timerService();
            uses.addAll(List.of(name::value, ctx::erase, () -> out.collect(1), () -> timers.registerEventTimeTimer(1)));
        });
        try (TestJob<Object> test = TestJob.start(client, job)) {
            test.send(clicks, "a 1");
        }
        assertThat(uses)
                .hasSize(4)
                .allSatisfy(use -> assertThatThrownBy(use::run)
                        .isInstanceOf(IllegalStateException.class)
                        .hasMessageContaining("on that handler's thread"));
    }
}
