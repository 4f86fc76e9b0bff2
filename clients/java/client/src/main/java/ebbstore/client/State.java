package ebbstore.client;

import java.util.concurrent.CompletableFuture;

/** A state under one key and namespace. */
public interface State {
    /** Removes all that it holds. */
    CompletableFuture<Void> clear();
}
