package ebbstore.client;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** What an aggregate with windows reads as, whether they close or roll. */
public abstract sealed class AbstractWindowAggregate<I, O> implements SingleEntryState<O>
        permits WindowedAggregatingState, RollingState {
    final StateAccess access;
    final Fold.OnServer<I, O> fold;

    AbstractWindowAggregate(StateAccess access, Fold.OnServer<I, O> fold) {
        this.access = access;
        this.fold = fold;
    }

    /** The aggregate of the window that ends first, among those that hold the context's time. */
    public final CompletableFuture<Optional<O>> get() {
        return access.get(fold::resultOf);
    }

    @Override
    public final CompletableFuture<Optional<Entry<O>>> entry() {
        return access.entry(fold::resultOf);
    }

    @Override
    public final CompletableFuture<Void> clear() {
        return access.clear();
    }
}
