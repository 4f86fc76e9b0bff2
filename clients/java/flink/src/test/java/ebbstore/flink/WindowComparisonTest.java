package ebbstore.flink;

import static org.assertj.core.api.Assertions.assertThat;

import ebbstore.flink.WindowCase.Click;
import ebbstore.flink.WindowCase.Effect;
import ebbstore.flink.WindowCase.Element;
import ebbstore.flink.WindowCase.Firing;
import ebbstore.flink.WindowCase.Type;
import ebbstore.flink.WindowCase.Watermark;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Apache Flink as the judge of ebbstore's windows. {@code -Dseed=N} gives other records. */
@Tag("flink")
class WindowComparisonTest extends WithServer {
    private static final long SEED = Long.getLong("seed", 1);
    private static final int CLICKS = 1000;
    private static final int KEYS = 4;
    private static final long LATENESS_MS = 45;
    /** Times are even, so no two clicks are exactly this far apart, where the two sides differ. */
    private static final long GAP_MS = 21;

    static Stream<WindowCase> cases() {
        List<WindowCase> cases = new ArrayList<>();
        for (boolean isList : List.of(false, true)) {
            for (long latenessMs : List.of(0L, LATENESS_MS)) {
                cases.add(new WindowCase(Type.TUMBLING, 40, 0, 0, latenessMs, isList));
                cases.add(new WindowCase(Type.TUMBLING, 35, 0, -12, latenessMs, isList));
                cases.add(new WindowCase(Type.HOPPING, 60, 20, 0, latenessMs, isList));
                cases.add(new WindowCase(Type.HOPPING, 50, 15, 7, latenessMs, isList));
                cases.add(new WindowCase(Type.SESSION, GAP_MS, 0, 0, latenessMs, isList));
            }
        }
        return cases.stream();
    }

    @ParameterizedTest
    @MethodSource("cases")
    void seededClicksFireAndAreDroppedAlike(WindowCase windows) throws Exception {
        List<Element> elements = seeded(windows);
        List<Effect> theirs = FlinkWindows.run(windows, elements);
        List<Effect> ours = EbbWindows.run(client, windows, elements);
        Map<Long, Long> times = new HashMap<>();
        for (int index = 0; index < elements.size(); index++) {
            Effect expected = theirs.get(index);
            if (elements.get(index) instanceof Click click) {
                times.put(click.number(), click.timeMs());
                expected = reversed(expected);
            }

            assertThat(ours.get(index))
                    .as("The effect of element %d, %s, on %s", index, elements.get(index), windows)
                    .isEqualTo(windows.isList() ? inTimeOrder(expected, times) : expected);
        }

        List<Firing> firings = theirs.stream().flatMap(Effect::all).toList();
        long late = firings.stream().filter(Firing::isLate).count();
        long dropped = theirs.stream().filter(Effect::isDropped).count();
        System.out.printf(
                "%s: %d firings, %d of them late, and %d dropped clicks agree%n",
                windows, firings.size(), late, dropped);
        assertThat(dropped).isPositive();
        assertThat(late).isLessThan(firings.size());
        if (windows.latenessMs() > 0) {
            assertThat(firings.stream()
                            .map(firing -> List.of(firing.key(), firing.startMs(), firing.endMs()))
                            .distinct()
                            .count())
                    .as("The windows that fired, of which some must have fired again")
                    .isLessThan(firings.size());
        }
        if (windows.type() == Type.SESSION) {
            assertThat(merges(elements, firings)).isPositive();
        }
    }

    @Test
    void clicksExactlyOneGapApartShareASessionOnlyInFlink() throws Exception {
        WindowCase windows = new WindowCase(Type.SESSION, 10, 0, 0, 0, false);
        List<Element> together = List.of(new Click("k", 100, 1), new Click("k", 110, 2), new Watermark(200));
        List<Element> apart = List.of(together.get(0), new Watermark(109), together.get(1), together.get(2));
        List<Firing> two = List.of(firing(100, 110, 1L), firing(110, 120, 2L));

        assertThat(firingsOf(FlinkWindows.run(windows, together))).containsExactly(firing(100, 120, 3L));
        assertThat(firingsOf(FlinkWindows.run(windows, apart))).isEqualTo(two);
        assertThat(firingsOf(EbbWindows.run(client, windows, together))).isEqualTo(two);
        assertThat(firingsOf(EbbWindows.run(client, windows, apart))).isEqualTo(two);
    }

    @Test
    void aListIsInTheOrderOfArrivalOnlyInFlink() throws Exception {
        WindowCase windows = new WindowCase(Type.TUMBLING, 10, 0, 0, 0, true);
        List<Element> elements = List.of(new Click("k", 105, 1), new Click("k", 101, 2), new Watermark(200));

        assertThat(firingsOf(FlinkWindows.run(windows, elements))).containsExactly(firing(100, 110, 1L, 2L));
        assertThat(firingsOf(EbbWindows.run(client, windows, elements))).containsExactly(firing(100, 110, 2L, 1L));
    }

    @Test
    void aLateClickFiresItsLatestWindowFirstOnlyInFlink() throws Exception {
        WindowCase windows = new WindowCase(Type.HOPPING, 20, 10, 0, LATENESS_MS, false);
        List<Element> elements = List.of(new Watermark(130), new Click("k", 115, 1));

        assertThat(firingsOf(FlinkWindows.run(windows, elements)))
                .extracting(Firing::startMs)
                .containsExactly(110L, 100L);
        assertThat(firingsOf(EbbWindows.run(client, windows, elements)))
                .extracting(Firing::startMs)
                .containsExactly(100L, 110L);
    }

    /** Times start below zero. Most clicks are near the present, and some are far behind the watermark. */
    private static List<Element> seeded(WindowCase windows) {
        Random random = new Random(31 * SEED + windows.toString().hashCode());
        List<Element> elements = new ArrayList<>();
        long nowMs = -200;
        long watermarkMs = Long.MIN_VALUE;
        for (long number = 1; number <= CLICKS; number++) {
            nowMs += random.nextInt(random.nextInt(50) == 0 ? 150 : 8);
            long timeMs = nowMs - random.nextInt(random.nextInt(4) == 0 ? 180 : 40);
            elements.add(new Click("key-" + random.nextInt(KEYS), timeMs & ~1L, number));
            long nextMs = nowMs - 20 - random.nextInt(20);
            if (random.nextInt(3) == 0 && nextMs > watermarkMs) {
                watermarkMs = nextMs;
                elements.add(new Watermark(watermarkMs));
            }
        }
        elements.add(new Watermark(nowMs + 1000));
        return elements;
    }

    /** Flink fires a late click's windows from the last to the first. */
    private static Effect reversed(Effect effect) {
        List<Firing> firings = new ArrayList<>(effect.all().toList());
        Collections.reverse(firings);
        return Effect.of(firings.stream(), effect.isDropped());
    }

    /** Flink has a list in the order of arrival. Numbers rise with arrival, so they order the clicks of one time. */
    private static Effect inTimeOrder(Effect effect, Map<Long, Long> times) {
        Comparator<Long> order = Comparator.<Long, Long>comparing(times::get).thenComparing(Comparator.naturalOrder());
        return Effect.of(
                effect.all()
                        .map(firing -> firing.with(
                                firing.content().stream().sorted(order).toList())),
                effect.isDropped());
    }

    /** Counts the clicks that fell between two earlier ones over a gap apart, of which Flink then fired one session. */
    private static long merges(List<Element> elements, List<Firing> firings) {
        Map<String, TreeSet<Long>> seen = new HashMap<>();
        long merges = 0;
        for (Element element : elements) {
            if (element instanceof Click click) {
                TreeSet<Long> times = seen.computeIfAbsent(click.key(), key -> new TreeSet<>());
                Long before = times.floor(click.timeMs());
                Long after = times.ceiling(click.timeMs());
                times.add(click.timeMs());
                boolean bridges = before != null
                        && after != null
                        && after - before > GAP_MS
                        && Math.max(click.timeMs() - before, after - click.timeMs()) < GAP_MS;
                if (bridges
                        && firings.stream()
                                .anyMatch(firing -> firing.key().equals(click.key())
                                        && firing.startMs() <= before
                                        && after + GAP_MS <= firing.endMs())) {
                    merges++;
                }
            }
        }
        return merges;
    }

    private static List<Firing> firingsOf(List<Effect> effects) {
        return effects.stream().flatMap(Effect::all).toList();
    }

    private static Firing firing(long startMs, long endMs, Long... content) {
        return new Firing("k", startMs, endMs, List.of(content), false);
    }
}
