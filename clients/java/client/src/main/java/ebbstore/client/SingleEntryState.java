package ebbstore.client;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** A state that reads as one value. */
public interface SingleEntryState<T> extends State {
    /** The value with its timestamp, and its deadline or window. */
    CompletableFuture<Optional<Entry<T>>> entry();
}
