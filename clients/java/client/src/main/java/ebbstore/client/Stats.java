package ebbstore.client;

/** What a stats state reads as. The variance is the population's. */
public record Stats(long count, double sum, double min, double max, double mean, double variance) {
    static Stats of(ebbstore.v1.Stats stats) {
        return new Stats(
                stats.getCount(), stats.getSum(), stats.getMin(), stats.getMax(), stats.getMean(), stats.getVariance());
    }
}
