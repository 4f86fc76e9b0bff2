package ebbstore.client.worker;

import static ebbstore.client.worker.CurrentCall.join;
import static ebbstore.client.worker.CurrentCall.withFullResult;

import ebbstore.client.KeyContext;
import ebbstore.client.RollingStateDescriptor;

/** The current key's aggregate of the recent past. */
public final class RollingState<I, O>
        extends AbstractWindowAggregate<O, ebbstore.client.RollingState<I, O>, RollingState<I, O>> {
    RollingState(KeyContext scope, RollingStateDescriptor<I, O> descriptor) {
        super(scope, descriptor, other -> new RollingState<>(other, descriptor));
    }

    public void add(I term) {
        join(handle.add(term));
    }

    /** Waits for the new result, which is null if the write was late in event time. */
    public O addAndGet(I term) {
        return withFullResult(() -> handle.add(term)).orElse(null);
    }
}
