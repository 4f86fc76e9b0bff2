package ebbstore.client;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** One key's aggregate of the recent past. */
public final class RollingState<I, O> extends AbstractWindowAggregate<I, O> {
    RollingState(StateAccess access, Fold.OnServer<I, O> fold) {
        super(access, fold);
    }

    /** Gives the new result, which is empty only if the write was late in event time. */
    public CompletableFuture<Optional<O>> add(I term) {
        return fold.add(access, term);
    }
}
