package ebbstore.client;

import java.time.Duration;

/** Windows that last until their key has had no write for a gap of event time. */
public final class EventTimeSessionWindows extends WindowAssigner {
    private EventTimeSessionWindows(Duration gap) {
        super(TimeDomain.EVENT_TIME, session(gap));
    }

    public static EventTimeSessionWindows withGap(Duration gap) {
        return new EventTimeSessionWindows(gap);
    }
}
