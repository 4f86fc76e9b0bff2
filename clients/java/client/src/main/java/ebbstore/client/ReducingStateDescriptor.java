package ebbstore.client;

import ebbstore.v1.NumberType;
import ebbstore.v1.ReducingKind;
import ebbstore.v1.ValueKind;
import java.time.Duration;
import java.util.function.BinaryOperator;
import java.util.function.Function;

/** One value per key, into which others of its type are folded. */
public final class ReducingStateDescriptor<T> extends StateDescriptor<ReducingState<T>, T, ReducingStateDescriptor<T>> {
    private final Fold<T, T> fold;

    /** The function runs in the client, so only an {@link Owner} or a worker can add. */
    public ReducingStateDescriptor(String name, BinaryOperator<T> reduce, Codec<T> codec) {
        super(name, codec.name());
        fold = new Fold.InClient<T, T, T>(
                codec,
                term -> Codecs.decode(codec, Codecs.encode(codec, term)),
                (stored, term) -> stored.isPresent() ? reduce.apply(stored.get(), term) : term,
                Function.identity());
        message.setValue(ValueKind.getDefaultInstance());
    }

    private ReducingStateDescriptor(String name, ReducingKind kind, Fold<T, T> fold) {
        super(name, "");
        this.fold = fold;
        message.setReducing(kind);
    }

    /** Exact. A sum that does not fit fails with {@code NUMBER_OVERFLOW}. */
    public static ReducingStateDescriptor<Long> ofLongs(String name, Reducer reducer) {
        return new ReducingStateDescriptor<>(name, reducer.of(NumberType.NUMBER_TYPE_INT64), Fold.LONGS);
    }

    public static ReducingStateDescriptor<Double> ofDoubles(String name, Reducer reducer) {
        return new ReducingStateDescriptor<>(name, reducer.of(NumberType.NUMBER_TYPE_DOUBLE), Fold.DOUBLES);
    }

    /** A new descriptor, with one of these for each window. */
    public WindowedAggregatingStateDescriptor<T, T> window(WindowAssigner windows) {
        return new WindowedAggregatingStateDescriptor<>(this, fold, windows);
    }

    /** A new descriptor, which covers the {@code last} stretch of time, and moves on in steps of {@code every}. */
    public RollingStateDescriptor<T, T> rolling(Duration last, Duration every) {
        return new RollingStateDescriptor<>(this, fold, last, every);
    }

    @Override
    ReducingStateDescriptor<T> self() {
        return this;
    }

    @Override
    ReducingState<T> bind(StateAccess access) {
        return new ReducingState<>(access, fold);
    }

    @Override
    T contentOf(ebbstore.v1.Entry entry) {
        return fold.resultOf(entry);
    }
}
