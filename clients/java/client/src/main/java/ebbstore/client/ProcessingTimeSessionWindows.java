package ebbstore.client;

import java.time.Duration;

/** Windows that last until their key has had no write for a gap of processing time. */
public final class ProcessingTimeSessionWindows extends WindowAssigner {
    private ProcessingTimeSessionWindows(Duration gap) {
        super(TimeDomain.PROCESSING_TIME, session(gap));
    }

    public static ProcessingTimeSessionWindows withGap(Duration gap) {
        return new ProcessingTimeSessionWindows(gap);
    }
}
