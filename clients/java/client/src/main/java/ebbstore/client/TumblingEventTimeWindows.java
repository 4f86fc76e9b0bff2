package ebbstore.client;

import java.time.Duration;

/** Windows that follow one another in event time. */
public final class TumblingEventTimeWindows extends WindowAssigner {
    private TumblingEventTimeWindows(Duration size, Duration offset) {
        super(TimeDomain.EVENT_TIME, tumbling(size, offset));
    }

    public static TumblingEventTimeWindows of(Duration size) {
        return of(size, Duration.ZERO);
    }

    public static TumblingEventTimeWindows of(Duration size, Duration offset) {
        return new TumblingEventTimeWindows(size, offset);
    }
}
