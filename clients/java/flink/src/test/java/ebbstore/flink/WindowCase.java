package ebbstore.flink;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Windows as both sides declare them, and the stream that both are given. */
record WindowCase(Type type, long sizeMs, long slideMs, long offsetMs, long latenessMs, boolean isList) {
    enum Type {
        TUMBLING,
        HOPPING,
        SESSION
    }

    sealed interface Element {}

    /** Its number is unique, and rises in the order of arrival. */
    record Click(String key, long timeMs, long number) implements Element {}

    record Watermark(long timeMs) implements Element {}

    /**
     * @param content a list's numbers, or their sum alone
     * @param isLate a click has fired it, and not a watermark
     */
    record Firing(String key, long startMs, long endMs, List<Long> content, boolean isLate) {
        Firing with(List<Long> other) {
            return new Firing(key, startMs, endMs, other, isLate);
        }
    }

    /** What one element brings about: each key's firings in their order, and whether no window took it. */
    record Effect(Map<String, List<Firing>> firings, boolean isDropped) {
        static Effect of(Stream<Firing> firings, boolean isDropped) {
            return new Effect(firings.collect(Collectors.groupingBy(Firing::key)), isDropped);
        }

        Stream<Firing> all() {
            return firings.values().stream().flatMap(List::stream);
        }
    }

    Duration size() {
        return Duration.ofMillis(sizeMs);
    }

    Duration slide() {
        return Duration.ofMillis(slideMs);
    }

    Duration offset() {
        return Duration.ofMillis(offsetMs);
    }
}
