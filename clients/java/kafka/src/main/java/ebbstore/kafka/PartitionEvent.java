package ebbstore.kafka;

/** What has become of a partition in this member. */
public record PartitionEvent(Type type, int partition) {
    public enum Type {
        CLAIMED,
        /** Committed and checkpointed. */
        RELEASED,
        /** Rolled back. */
        LOST,
        /** Read to its end, in a bounded run. */
        FINISHED
    }
}
