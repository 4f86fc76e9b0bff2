package ebbstore.client;

import ebbstore.v1.WindowType;
import java.time.Duration;

/** Hopping windows, which overlap, in processing time. */
public final class SlidingProcessingTimeWindows extends WindowAssigner {
    private SlidingProcessingTimeWindows(Duration size, Duration slide, Duration offset) {
        super(TimeDomain.PROCESSING_TIME, sliding(WindowType.WINDOW_TYPE_HOPPING, size, slide, offset));
    }

    public static SlidingProcessingTimeWindows of(Duration size, Duration slide) {
        return of(size, slide, Duration.ZERO);
    }

    public static SlidingProcessingTimeWindows of(Duration size, Duration slide, Duration offset) {
        return new SlidingProcessingTimeWindows(size, slide, offset);
    }
}
