package ebbstore.client;

/** One key's reduced value. */
public final class ReducingState<T> extends AggregatingState<T, T> {
    ReducingState(StateAccess access, ReducingStateDescriptor<T> descriptor, Fold<T, T> fold) {
        super(access, descriptor, fold);
    }
}
