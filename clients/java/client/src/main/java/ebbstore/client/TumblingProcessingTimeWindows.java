package ebbstore.client;

import java.time.Duration;

/** Windows that follow one another in processing time. */
public final class TumblingProcessingTimeWindows extends WindowAssigner {
    private TumblingProcessingTimeWindows(Duration size, Duration offset) {
        super(TimeDomain.PROCESSING_TIME, tumbling(size, offset));
    }

    public static TumblingProcessingTimeWindows of(Duration size) {
        return of(size, Duration.ZERO);
    }

    public static TumblingProcessingTimeWindows of(Duration size, Duration offset) {
        return new TumblingProcessingTimeWindows(size, offset);
    }
}
