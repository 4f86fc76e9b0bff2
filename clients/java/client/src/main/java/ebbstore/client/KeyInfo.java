package ebbstore.client;

import ebbstore.v1.DescribeKeyResponse;
import java.util.List;
import java.util.Optional;

/** One page of all that a store holds under a key. Its events are due or not, and carry no tokens. */
public record KeyInfo(List<StoredEntry> entries, List<Event> events, Optional<Bytes> nextToken) {
    static KeyInfo of(DescribeKeyResponse key) {
        Page<StoredEntry> page = Page.of(
                key.getEntriesList(),
                found -> new StoredEntry(found.getState(), found.getNamespace(), found.getEntry()),
                key.getNextPageToken());
        return new KeyInfo(page.items(), Messages.listOf(key.getEventsList(), DueEvents::eventOf), page.nextToken());
    }
}
