package ebbstore.client;

import java.util.List;

/** The elements of each key and window, in time order. */
public final class WindowedListStateDescriptor<T>
        extends WindowedStateDescriptor<WindowedListState<T>, T, List<T>, WindowedListStateDescriptor<T>> {
    private final Codec<T> codec;

    WindowedListStateDescriptor(ListStateDescriptor<T> content, Codec<T> codec, WindowAssigner windows) {
        super(content, windows);
        this.codec = codec;
    }

    @Override
    WindowedListStateDescriptor<T> self() {
        return this;
    }

    @Override
    WindowedListState<T> bind(StateAccess access) {
        return new WindowedListState<>(access, this, codec);
    }

    @Override
    T contentOf(ebbstore.v1.Entry entry) {
        return Codecs.decode(codec, entry.getValue());
    }

    @Override
    List<T> resultOf(List<ebbstore.v1.Entry> entries) {
        return Messages.listOf(entries, this::contentOf);
    }
}
