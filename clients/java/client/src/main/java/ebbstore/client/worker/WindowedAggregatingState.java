package ebbstore.client.worker;

import static ebbstore.client.worker.CurrentCall.join;

import ebbstore.client.KeyContext;
import ebbstore.client.WindowedAggregatingStateDescriptor;

/** The current key's aggregates, one for each window. */
public final class WindowedAggregatingState<I, O>
        extends AbstractWindowAggregate<
                O, ebbstore.client.WindowedAggregatingState<I, O>, WindowedAggregatingState<I, O>> {
    WindowedAggregatingState(KeyContext scope, WindowedAggregatingStateDescriptor<I, O> descriptor) {
        super(scope, descriptor, other -> new WindowedAggregatingState<>(other, descriptor));
    }

    /** It does not wait. If no window takes it, the record goes to {@code onRejected} afterwards. */
    public void add(I term) {
        join(handle.add(term));
    }
}
