package ebbstore.client;

import java.util.Optional;
import java.util.OptionalLong;

/**
 * A value with its timestamp and, under a TTL, its deadline.
 *
 * @param window the time that an aggregate with windows covers
 * @param asOfMs the event clock, for a read of state in event time that named no time
 */
public record Entry<T>(
        T value, long timestampMs, OptionalLong expiresAtMs, Optional<TimeWindow> window, OptionalLong asOfMs) {
    public Entry(T value, long timestampMs, OptionalLong expiresAtMs) {
        this(value, timestampMs, expiresAtMs, Optional.empty(), OptionalLong.empty());
    }

    static <T> Entry<T> of(T value, ebbstore.v1.Entry stored, OptionalLong asOfMs) {
        return new Entry<>(
                value,
                stored.getTimestampMs(),
                Messages.optional(stored.hasExpiresAtMs(), stored.getExpiresAtMs()),
                stored.hasWindow() ? Optional.of(TimeWindow.of(stored.getWindow())) : Optional.empty(),
                asOfMs);
    }
}
