package ebbstore.client;

import ebbstore.v1.Bounds;

/** A stretch of time that includes its start and not its end. */
public record TimeWindow(long startMs, long endMs) {
    static TimeWindow of(Bounds bounds) {
        return new TimeWindow(bounds.getStartMs(), bounds.getEndMs());
    }
}
