package ebbstore.client;

import ebbstore.v1.Result;
import java.util.OptionalLong;

/**
 * A store's event time.
 *
 * @param eventClockMs trails the watermark while an event-time timer is unacknowledged
 * @param eventsDue false if a poll would give nothing
 */
public record Clocks(OptionalLong watermarkMs, OptionalLong eventClockMs, boolean eventsDue) {
    static Clocks of(Result result) {
        ebbstore.v1.Clocks clocks = result.getClocks();
        return new Clocks(
                Messages.optional(clocks.hasWatermarkMs(), clocks.getWatermarkMs()),
                Messages.optional(clocks.hasEventClockMs(), clocks.getEventClockMs()),
                clocks.getEventsDue());
    }
}
