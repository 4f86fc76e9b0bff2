package ebbstore.client;

import ebbstore.v1.AggregatingKind;
import ebbstore.v1.DecayAggregator;
import ebbstore.v1.StatsAggregator;
import ebbstore.v1.ValueKind;
import java.time.Duration;

/** One accumulator per key, which takes terms of one type and reads as another. */
public final class AggregatingStateDescriptor<I, O>
        extends StateDescriptor<AggregatingState<I, O>, O, AggregatingStateDescriptor<I, O>> {
    private final Fold<I, O> fold;

    /** The function runs in the client, so only an {@link Owner} or a worker can add. It gets a deep copy of each term. */
    public <A> AggregatingStateDescriptor(String name, AggregateFunction<I, A, O> function, Codec<A> codec) {
        super(name, codec.name());
        fold = new Fold.InClient<I, A, O>(
                codec,
                term -> DeepCopy.of("term", term),
                (stored, term) -> function.add(term, stored.orElseGet(function::createAccumulator)),
                function::getResult);
        message.setValue(ValueKind.getDefaultInstance());
    }

    private AggregatingStateDescriptor(String name, AggregatingKind.Builder kind, Fold<I, O> fold) {
        super(name, "");
        this.fold = fold;
        message.setAggregating(kind);
    }

    public static AggregatingStateDescriptor<Double, Stats> stats(String name) {
        return new AggregatingStateDescriptor<>(
                name,
                AggregatingKind.newBuilder().setStats(StatsAggregator.getDefaultInstance()),
                new Fold.OnServer<Double, Stats>(Fold::doubleTerm, entry -> Stats.of(entry.getStats())));
    }

    /** A sum whose terms halve with each half-life. */
    public static AggregatingStateDescriptor<Double, Double> decayedSum(String name, Duration halfLife) {
        DecayAggregator.Builder decay =
                DecayAggregator.newBuilder().setHalfLifeMs(Durations.wholeMs("half-life", halfLife));
        return new AggregatingStateDescriptor<>(
                name, AggregatingKind.newBuilder().setDecay(decay), Fold.DOUBLES);
    }

    /** A new descriptor, with one of these for each window. */
    public WindowedAggregatingStateDescriptor<I, O> window(WindowAssigner windows) {
        return new WindowedAggregatingStateDescriptor<>(this, fold, windows);
    }

    /** A new descriptor, which covers the {@code last} stretch of time, and moves on in steps of {@code every}. */
    public RollingStateDescriptor<I, O> rolling(Duration last, Duration every) {
        return new RollingStateDescriptor<>(this, fold, last, every);
    }

    @Override
    AggregatingStateDescriptor<I, O> self() {
        return this;
    }

    @Override
    AggregatingState<I, O> bind(StateAccess access) {
        return new AggregatingState<>(access, fold);
    }

    @Override
    O contentOf(ebbstore.v1.Entry entry) {
        return fold.resultOf(entry);
    }
}
