package ebbstore.client;

/** A fold of your own, as Flink's but with no merge. */
public interface AggregateFunction<I, A, O> {
    A createAccumulator();

    A add(I value, A accumulator);

    O getResult(A accumulator);
}
