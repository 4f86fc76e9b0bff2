package ebbstore.client;

import java.util.concurrent.CompletableFuture;

/** One key's aggregates, one for each window. */
public final class WindowedAggregatingState<I, O> extends AbstractWindowAggregate<I, O> {
    WindowedAggregatingState(StateAccess access, Fold.OnServer<I, O> fold) {
        super(access, fold);
    }

    /** Adds to each window that holds the context's time. It is {@code LATE} if none takes it. */
    public CompletableFuture<Outcome> add(I term) {
        return access.write(operation -> operation.setAdd(fold.writer().apply(term)), Outcome::of);
    }
}
