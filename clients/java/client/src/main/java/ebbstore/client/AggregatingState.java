package ebbstore.client;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** One key's accumulator. */
public sealed class AggregatingState<I, O> implements State permits ReducingState {
    private final StateAccess access;
    private final StateDescriptor<?, O, ?> descriptor;
    private final Fold<I, O> fold;

    AggregatingState(StateAccess access, StateDescriptor<?, O, ?> descriptor, Fold<I, O> fold) {
        this.access = access;
        this.descriptor = descriptor;
        this.fold = fold;
    }

    /** Gives the new result, which is empty only if the write was late in event time. */
    public CompletableFuture<Optional<O>> add(I term) {
        return fold.add(access, term);
    }

    public CompletableFuture<Optional<O>> get() {
        return fold.inOrder(access, false, turn -> turn.get(descriptor::contentOf));
    }

    /** The result with its timestamp and deadline. */
    public CompletableFuture<Optional<Entry<O>>> entry() {
        return fold.inOrder(access, false, turn -> turn.get(descriptor::entryOf));
    }

    @Override
    public CompletableFuture<Void> clear() {
        return fold.inOrder(access, true, StateAccess::clear);
    }
}
