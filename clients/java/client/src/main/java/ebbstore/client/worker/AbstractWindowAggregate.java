package ebbstore.client.worker;

import static ebbstore.client.worker.CurrentCall.join;
import static ebbstore.client.worker.CurrentCall.withFullResult;

import ebbstore.client.Entry;
import ebbstore.client.KeyContext;
import ebbstore.client.StateDeclaration;
import java.util.function.Function;

/** What an aggregate with windows reads as, whether they close or roll. */
public abstract sealed class AbstractWindowAggregate<O, H extends ebbstore.client.AbstractWindowAggregate<?, O>, S>
        extends ScopedState<H, S> permits WindowedAggregatingState, RollingState {
    AbstractWindowAggregate(KeyContext scope, StateDeclaration<H, O> descriptor, Function<KeyContext, S> rebind) {
        super(scope, descriptor, rebind);
    }

    /** The aggregate of the window that ends first, among those that hold the handler's time. */
    public final O get() {
        return join(handle.get()).orElse(null);
    }

    /** That aggregate with its window. */
    public final Entry<O> entry() {
        return withFullResult(handle::entry).orElse(null);
    }
}
