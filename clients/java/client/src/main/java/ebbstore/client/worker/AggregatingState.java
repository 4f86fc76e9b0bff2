package ebbstore.client.worker;

import static ebbstore.client.worker.CurrentCall.join;
import static ebbstore.client.worker.CurrentCall.withFullResult;

import ebbstore.client.Entry;
import ebbstore.client.KeyContext;
import ebbstore.client.StateDeclaration;

/** The current key's accumulator. */
public sealed class AggregatingState<I, O>
        extends ExpiringState<ebbstore.client.AggregatingState<I, O>, AggregatingState<I, O>> permits ReducingState {
    AggregatingState(
            KeyContext scope, StateDeclaration<? extends ebbstore.client.AggregatingState<I, O>, ?> descriptor) {
        super(scope, descriptor, other -> new AggregatingState<>(other, descriptor));
    }

    public void add(I term) {
        join(handle.add(term));
    }

    /** Waits for the new result, which is null if the write was late in event time. */
    public O addAndGet(I term) {
        return withFullResult(() -> handle.add(term)).orElse(null);
    }

    public O get() {
        return join(handle.get()).orElse(null);
    }

    public Entry<O> entry() {
        return withFullResult(handle::entry).orElse(null);
    }

    /** Renews the entry. Waits to tell whether there was a live one. */
    public boolean touch() {
        return withFullResult(handle::touch);
    }
}
