package ebbstore.client;

import java.time.Duration;

/** Checks the durations that callers give. */
final class Durations {
    private Durations() {}

    static Duration positive(String what, Duration duration) {
        if (duration.isNegative() || duration.isZero()) {
            throw new IllegalArgumentException("The " + what + " must be above zero, and is " + duration + ".");
        }
        return duration;
    }

    static long wholeMsOrZero(String what, Duration duration) {
        return duration.isZero() ? 0 : wholeMs(what, duration);
    }

    static long wholeMs(String what, Duration duration) {
        long ms = positive(what, duration).toMillis();
        if (!Duration.ofMillis(ms).equals(duration)) {
            throw new IllegalArgumentException("The " + what + " must be whole milliseconds, and is " + duration + ".");
        }
        return ms;
    }
}
