package ebbstore.client;

import ebbstore.v1.Partition;
import ebbstore.v1.Positions;
import ebbstore.v1.RestoreTarget;
import java.util.Map;

/** How a store is built from snapshots or checkpoints. It is immutable: each method gives a copy. */
public final class RestoreOptions {
    /** How a Kafka producer assigns keys to partitions. */
    public enum Partitioner {
        /** The default of Kafka's Java client. */
        MURMUR2(ebbstore.v1.Partitioner.PARTITIONER_MURMUR2),
        /** The default of librdkafka. */
        CRC32(ebbstore.v1.Partitioner.PARTITIONER_CRC32);

        final ebbstore.v1.Partitioner message;

        Partitioner(ebbstore.v1.Partitioner message) {
            this.message = message;
        }
    }

    private final RestoreTarget settings;

    private RestoreOptions(RestoreTarget.Builder settings) {
        this.settings = settings.build();
    }

    public static RestoreOptions defaults() {
        return new RestoreOptions(RestoreTarget.newBuilder());
    }

    /** Replaces a store of that name, instead of failing with {@code STORE_EXISTS}. */
    public RestoreOptions replacing() {
        return new RestoreOptions(settings.toBuilder().setReplace(true));
    }

    /** Keeps only the keys that a Kafka producer would send to this one of so many partitions. */
    public RestoreOptions withPartition(int index, int count, Partitioner partitioner) {
        return withPartition(index, count, partitioner, 0);
    }

    /** Also checks that the sources are {@code sourceCount} partitions, in order, under the same partitioner. */
    public RestoreOptions withPartition(int index, int count, Partitioner partitioner, int sourceCount) {
        if (index < 0 || index >= count || sourceCount < 0) {
            throw new IllegalArgumentException(
                    "There is no partition " + index + " of " + count + " from " + sourceCount + " sources.");
        }
        return new RestoreOptions(settings.toBuilder()
                .setPartition(Partition.newBuilder()
                        .setIndex(index)
                        .setCount(count)
                        .setPartitioner(partitioner.message)
                        .setSourceCount(sourceCount)));
    }

    /** Where the new store resumes. Required, even if empty, to merge or partition stores that have positions. */
    public RestoreOptions withPositions(Map<String, Long> offsets) {
        Positions.Builder positions = Positions.newBuilder();
        offsets.forEach((source, offset) -> positions
                .addPositionsBuilder()
                .setSource(Bytes.wellFormed(source))
                .setOffset(offset));
        return new RestoreOptions(settings.toBuilder().setPositions(positions));
    }

    RestoreTarget targetFor(String store) {
        return settings.toBuilder().setStore(store).build();
    }
}
