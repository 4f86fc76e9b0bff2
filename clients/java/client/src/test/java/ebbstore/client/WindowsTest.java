package ebbstore.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class WindowsTest extends WithServer {
    private static final Duration SECOND = Duration.ofSeconds(1);
    private static final WindowAssigner SECONDS = TumblingEventTimeWindows.of(SECOND);
    private static final WindowedAggregatingStateDescriptor<Long, Long> CLICKS = TOTAL.window(SECONDS);
    private static final WindowedListStateDescriptor<String> PAGES =
            new ListStateDescriptor<>("pages", Codecs.string()).window(SECONDS);

    @Test
    void aClosedWindowHasTheTypeOfItsStateInPollsAndDescriptions() {
        Store store = client.open("typed", CLICKS, PAGES).join();
        store.key("k").at(1500).state(CLICKS).add(2L);
        store.key("k").at(1500).state(PAGES).add("b");
        store.key("k").at(1200).state(PAGES).add("a");
        store.advanceWatermark(1999).join();

        List<Event> polled = store.pollEvents().join().events();
        List<Event> described = client.admin()
                .describeKey("typed", Bytes.of("k"), Bytes.EMPTY)
                .join()
                .events();
        for (List<Event> events : List.of(polled, described)) {
            List<ClosedWindow> windows = events.stream()
                    .map(event -> ((Event.Window) event).window())
                    .toList();
            assertThat(windows).extracting(ClosedWindow::bounds).containsOnly(new TimeWindow(1000, 2000));
            assertThat(windows.stream().flatMap(window -> window.as(CLICKS).stream()))
                    .containsExactly(2L);
            assertThat(windows.stream().flatMap(window -> window.as(PAGES).stream()))
                    .containsExactly(List.of("a", "b"));
        }
    }

    @Test
    void aWriteThatNoWindowTakesIsReportedIfNobodyLooks() {
        Store store = client.open("late", CLICKS).join();
        store.advanceWatermark(5000).join();
        store.key("k").at(1).state(CLICKS).add(1L);
        failure("LATE_WRITE", store.flush());
    }

    @Test
    void anotherWindowIsRefusedOnEachOperationAndEachPoll() {
        Store store = client.open("changed", CLICKS).join();
        client.admin().dropState("changed", "total").join();
        client.open("changed", TOTAL.window(EventTimeSessionWindows.withGap(SECOND)))
                .join();

        failure("DESCRIPTOR_MISMATCH", store.key("k").at(1).state(CLICKS).add(1L));
        failure("DESCRIPTOR_MISMATCH", store.pollEvents());
    }

    @Test
    void theDescriptorThatWasGivenAWindowStaysWithoutOne() {
        assertThat(CLICKS.getName()).isEqualTo(TOTAL.getName());
        assertThat(client.open("plain", TOTAL)
                        .join()
                        .key("k")
                        .state(TOTAL)
                        .add(1L)
                        .join())
                .hasValue(1L);
    }

    @Test
    void whatCannotHaveWindowsIsRefused() {
        assertThatThrownBy(() -> new ReducingStateDescriptor<>("own", Long::sum, Codecs.int64()).window(SECONDS))
                .hasMessageContaining("\"own\" has a function of its own");
        assertThatThrownBy(() -> EventTimeSessionWindows.withGap(Duration.ZERO))
                .hasMessageContaining("gap must be above zero");
        assertThatThrownBy(() -> TumblingEventTimeWindows.of(SECOND, Duration.ofNanos(-1)))
                .hasMessageContaining("offset must be whole milliseconds");
        var withTtl = ReducingStateDescriptor.ofLongs("n", Reducer.SUM).enableTimeToLive(SECOND);
        failure("INVALID_DESCRIPTOR", client.open("refused", withTtl.window(SECONDS)));
    }
}
