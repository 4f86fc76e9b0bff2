package ebbstore.client.worker;

import static ebbstore.client.worker.CurrentCall.join;

import ebbstore.client.KeyContext;
import ebbstore.client.Range;
import ebbstore.client.WindowedListStateDescriptor;
import java.util.Collection;
import java.util.List;

/** The current key's elements, in time order, for as long as a window holds them. */
public final class WindowedListState<T>
        extends ScopedState<ebbstore.client.WindowedListState<T>, WindowedListState<T>> {
    WindowedListState(KeyContext scope, WindowedListStateDescriptor<T> descriptor) {
        super(scope, descriptor, other -> new WindowedListState<>(other, descriptor));
    }

    /** It does not wait. If no window takes it, the record goes to {@code onRejected} afterwards. */
    public void add(T value) {
        join(handle.add(value));
    }

    public void addAll(Collection<? extends T> values) {
        join(handle.addAll(values));
    }

    public List<T> get() {
        return join(handle.get());
    }

    /** It blocks as {@link ListState#range} does. */
    public Range<T> range() {
        return handle.range();
    }
}
