package ebbstore.client;

/** One key's reduced value. */
public final class ReducingState<T> extends AggregatingState<T, T> {
    ReducingState(StateAccess access, Fold<T, T> fold) {
        super(access, fold);
    }
}
