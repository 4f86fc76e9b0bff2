package ebbstore.client;

import ebbstore.v1.WindowType;
import ebbstore.v1.Windowing;
import java.time.Duration;

/** Says which windows a write falls in, and on which clock. Its subclasses have the names of Flink's. */
public abstract sealed class WindowAssigner
        permits TumblingEventTimeWindows,
                TumblingProcessingTimeWindows,
                SlidingEventTimeWindows,
                SlidingProcessingTimeWindows,
                EventTimeSessionWindows,
                ProcessingTimeSessionWindows {
    final TimeDomain domain;
    final Windowing message;

    WindowAssigner(TimeDomain domain, Windowing message) {
        this.domain = domain;
        this.message = message;
    }

    static Windowing tumbling(Duration size, Duration offset) {
        return Windowing.newBuilder()
                .setType(WindowType.WINDOW_TYPE_TUMBLING)
                .setSizeMs(Durations.wholeMs("window's size", size))
                .setOffsetMs(offsetMs(offset))
                .build();
    }

    static Windowing sliding(WindowType type, Duration size, Duration slide, Duration offset) {
        return tumbling(size, offset).toBuilder()
                .setType(type)
                .setSlideMs(Durations.wholeMs("window's slide", slide))
                .build();
    }

    static Windowing session(Duration gap) {
        return Windowing.newBuilder()
                .setType(WindowType.WINDOW_TYPE_SESSION)
                .setSizeMs(Durations.wholeMs("session's gap", gap))
                .build();
    }

    /** It can be negative, as for midnight east of Greenwich. */
    static long offsetMs(Duration offset) {
        return (offset.isNegative() ? -1 : 1) * Durations.wholeMsOrZero("window's offset", offset.abs());
    }
}
