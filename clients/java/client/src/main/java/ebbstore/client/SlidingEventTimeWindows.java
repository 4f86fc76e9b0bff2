package ebbstore.client;

import ebbstore.v1.WindowType;
import java.time.Duration;

/** Hopping windows, which overlap, in event time. */
public final class SlidingEventTimeWindows extends WindowAssigner {
    private SlidingEventTimeWindows(Duration size, Duration slide, Duration offset) {
        super(TimeDomain.EVENT_TIME, sliding(WindowType.WINDOW_TYPE_HOPPING, size, slide, offset));
    }

    public static SlidingEventTimeWindows of(Duration size, Duration slide) {
        return of(size, slide, Duration.ZERO);
    }

    public static SlidingEventTimeWindows of(Duration size, Duration slide, Duration offset) {
        return new SlidingEventTimeWindows(size, slide, offset);
    }
}
