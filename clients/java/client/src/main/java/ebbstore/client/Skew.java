package ebbstore.client;

import ebbstore.v1.DescribeSkewResponse;
import java.util.List;

/** Where a state's traffic and size are concentrated. The hottest keys and the largest collections come first. */
public record Skew(
        long operations, List<HotKey> hotKeys, List<LargeCollection> largestCollections, List<Long> shardEntries) {
    /** The count is an estimate. */
    public record HotKey(Bytes key, long operations) {}

    public record LargeCollection(Bytes key, Bytes namespace, long entries, long sizeBytes) {}

    static Skew of(DescribeSkewResponse skew) {
        return new Skew(
                skew.getOperations(),
                Messages.listOf(skew.getHotKeysList(), hot -> new HotKey(new Bytes(hot.getKey()), hot.getOperations())),
                Messages.listOf(
                        skew.getLargestCollectionsList(),
                        large -> new LargeCollection(
                                new Bytes(large.getKey()),
                                new Bytes(large.getNamespace()),
                                large.getEntries(),
                                large.getSizeBytes())),
                List.copyOf(skew.getShardEntriesList()));
    }
}
