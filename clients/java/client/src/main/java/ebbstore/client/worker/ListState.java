package ebbstore.client.worker;

import static ebbstore.client.worker.CurrentCall.join;
import static ebbstore.client.worker.CurrentCall.withFullResult;

import ebbstore.client.KeyContext;
import ebbstore.client.ListStateDescriptor;
import ebbstore.client.Range;
import java.util.Collection;
import java.util.List;

/** The current key's list. */
public final class ListState<T> extends ExpiringState<ebbstore.client.ListState<T>, ListState<T>> {
    ListState(KeyContext scope, ListStateDescriptor<T> descriptor) {
        super(scope, descriptor, other -> new ListState<>(other, descriptor));
    }

    public List<T> get() {
        return join(handle.get());
    }

    /** The elements, to be counted or read in parts. Its methods block, and give futures that are complete. */
    public Range<T> range() {
        return handle.range();
    }

    public void add(T value) {
        join(handle.add(value));
    }

    public void addAll(Collection<? extends T> values) {
        join(handle.addAll(values));
    }

    /** Replaces the whole list. */
    public void update(Collection<? extends T> values) {
        join(handle.update(values));
    }

    /** Renews a list that expires whole. Waits to tell whether there was a live one. */
    public boolean touch() {
        return withFullResult(handle::touch);
    }
}
