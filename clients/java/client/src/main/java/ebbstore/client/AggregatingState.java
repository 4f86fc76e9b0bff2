package ebbstore.client;

import ebbstore.v1.Touch;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** One key's accumulator. */
public sealed class AggregatingState<I, O> implements SingleEntryState<O> permits ReducingState {
    private final StateAccess access;
    private final Fold<I, O> fold;

    AggregatingState(StateAccess access, Fold<I, O> fold) {
        this.access = access;
        this.fold = fold;
    }

    /** Gives the new result, which is empty only if the write was late in event time. */
    public CompletableFuture<Optional<O>> add(I term) {
        return fold.add(access, term);
    }

    public CompletableFuture<Optional<O>> get() {
        return fold.inOrder(access, false, turn -> turn.get(fold::resultOf));
    }

    @Override
    public CompletableFuture<Optional<Entry<O>>> entry() {
        return fold.inOrder(access, false, turn -> turn.entry(fold::resultOf));
    }

    /** Renews the entry without reading it. Gives whether there was a live one. */
    public CompletableFuture<Boolean> touch() {
        return fold.inOrder(access, true, turn -> turn.touch(Touch::getDefaultInstance));
    }

    @Override
    public CompletableFuture<Void> clear() {
        return fold.inOrder(access, true, StateAccess::clear);
    }
}
