package ebbstore.client;

/** One key's elements, in time order, for as long as a window holds them. */
public final class WindowedListState<T> extends AbstractListState<T> {
    WindowedListState(StateAccess access, WindowedListStateDescriptor<T> descriptor, Codec<T> codec) {
        super(access, descriptor, codec);
    }
}
