package ebbstore.client.worker;

import ebbstore.client.KeyContext;
import ebbstore.client.ReducingStateDescriptor;

/** The current key's reduced value. */
public final class ReducingState<T> extends AggregatingState<T, T> {
    ReducingState(KeyContext scope, ReducingStateDescriptor<T> descriptor) {
        super(scope, descriptor);
    }
}
