package ebbstore.client;

import ebbstore.v1.Result;
import java.util.List;

/**
 * What a poll gives.
 *
 * @param more poll again after acknowledging these, even if there are none
 */
public record DueEvents(List<Event> events, boolean more) {
    static DueEvents of(Result result) {
        return new DueEvents(
                Messages.listOf(result.getEvents().getEventsList(), DueEvents::eventOf),
                result.getEvents().getMore());
    }

    static Event eventOf(ebbstore.v1.Event event) {
        Bytes token = new Bytes(event.getToken());
        Bytes key = new Bytes(event.getKey());
        Bytes namespace = new Bytes(event.getNamespace());
        if (event.hasTimer()) {
            ebbstore.v1.Timer timer = event.getTimer();
            return new Event.Timer(token, key, namespace, TimeDomain.of(timer.getTimeDomain()), timer.getTimeMs());
        }
        if (event.hasWindow()) {
            return new Event.Window(token, key, namespace, new ClosedWindow(namespace, event.getWindow()));
        }
        ebbstore.v1.Expiry expiry = event.getExpiry();
        return new Event.Expiry(
                token, key, namespace, new StoredEntry(expiry.getState(), event.getNamespace(), expiry.getEntry()));
    }
}
