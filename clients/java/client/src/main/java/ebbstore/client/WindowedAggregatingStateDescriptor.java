package ebbstore.client;

import java.util.List;

/** A sum, minimum, maximum or stats for each key and window. */
public final class WindowedAggregatingStateDescriptor<I, O>
        extends WindowedStateDescriptor<
                WindowedAggregatingState<I, O>, O, O, WindowedAggregatingStateDescriptor<I, O>> {
    private final Fold.OnServer<I, O> fold;

    WindowedAggregatingStateDescriptor(StateDeclaration<?, O> content, Fold<I, O> fold, WindowAssigner windows) {
        super(content, windows);
        this.fold = fold.forWindows(getName());
    }

    @Override
    WindowedAggregatingStateDescriptor<I, O> self() {
        return this;
    }

    @Override
    WindowedAggregatingState<I, O> bind(StateAccess access) {
        return new WindowedAggregatingState<>(access, fold);
    }

    @Override
    O contentOf(ebbstore.v1.Entry entry) {
        return fold.resultOf(entry);
    }

    @Override
    O resultOf(List<ebbstore.v1.Entry> entries) {
        return contentOf(entries.get(0));
    }
}
