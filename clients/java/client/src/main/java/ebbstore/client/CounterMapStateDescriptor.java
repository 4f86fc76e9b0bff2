package ebbstore.client;

import ebbstore.v1.MapKind;
import ebbstore.v1.NumberType;
import ebbstore.v1.ReducingKind;

/** A map whose entries are numbers that the server folds, each with its own timestamp. */
public final class CounterMapStateDescriptor<K, N>
        extends AbstractMapStateDescriptor<CounterMapState<K, N>, K, N, CounterMapStateDescriptor<K, N>> {
    private final Fold.OnServer<N, N> fold;

    private CounterMapStateDescriptor(String name, Codec<K> keyCodec, ReducingKind kind, Fold.OnServer<N, N> fold) {
        super(name, keyCodec, "", MapKind.newBuilder().setReducing(kind));
        this.fold = fold;
    }

    public static <K> CounterMapStateDescriptor<K, Long> ofLongs(String name, Codec<K> keyCodec, Reducer reducer) {
        return new CounterMapStateDescriptor<>(name, keyCodec, reducer.of(NumberType.NUMBER_TYPE_INT64), Fold.LONGS);
    }

    public static <K> CounterMapStateDescriptor<K, Double> ofDoubles(String name, Codec<K> keyCodec, Reducer reducer) {
        return new CounterMapStateDescriptor<>(name, keyCodec, reducer.of(NumberType.NUMBER_TYPE_DOUBLE), Fold.DOUBLES);
    }

    @Override
    CounterMapStateDescriptor<K, N> self() {
        return this;
    }

    @Override
    CounterMapState<K, N> bind(StateAccess access) {
        return new CounterMapState<>(access, this, fold);
    }

    @Override
    N valueOf(ebbstore.v1.Entry entry) {
        return fold.resultOf(entry);
    }
}
