package ebbstore.client.worker;

import static ebbstore.client.worker.CurrentCall.join;
import static ebbstore.client.worker.CurrentCall.withFullResult;

import ebbstore.client.Entry;
import ebbstore.client.KeyContext;
import ebbstore.client.Outcome;
import ebbstore.client.ValueStateDescriptor;

/** The current key's value. */
public final class ValueState<T> extends ExpiringState<ebbstore.client.ValueState<T>, ValueState<T>> {
    ValueState(KeyContext scope, ValueStateDescriptor<T> descriptor) {
        super(scope, descriptor, other -> new ValueState<>(other, descriptor));
    }

    public T value() {
        return join(handle.value()).orElse(null);
    }

    /** The value with its timestamp and deadline. */
    public Entry<T> entry() {
        return withFullResult(handle::entry).orElse(null);
    }

    /** Null clears the state. */
    public void update(T value) {
        if (value == null) {
            clear();
        } else {
            join(handle.update(value));
        }
    }

    public Outcome updateIfAbsent(T value) {
        return withFullResult(() -> handle.updateIfAbsent(value));
    }

    public Outcome updateIfNewer(T value) {
        return withFullResult(() -> handle.updateIfNewer(value));
    }

    /** Renews the entry. Waits to tell whether there was a live one. */
    public boolean touch() {
        return withFullResult(handle::touch);
    }
}
