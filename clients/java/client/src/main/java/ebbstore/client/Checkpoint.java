package ebbstore.client;

import ebbstore.v1.CheckpointRef;
import java.time.Instant;
import java.util.Map;

/**
 * A copy of a store in the server's repository.
 *
 * @param uploadedBytes what taking it added to the repository
 * @param totalBytes what restoring it reads
 * @param isCurrent this is the one that a server restores when it takes the store over
 */
public record Checkpoint(
        Ref ref,
        boolean isSavepoint,
        Instant createdAt,
        long uploadedBytes,
        long totalBytes,
        Map<String, Long> positions,
        boolean isCurrent) {
    /** Names a checkpoint. */
    public record Ref(String store, String id) {
        /** For restoring one whole store. */
        public static Ref newestOf(String store) {
            return new Ref(store, "");
        }

        CheckpointRef toMessage() {
            return CheckpointRef.newBuilder().setStore(store).setId(id).build();
        }
    }

    static Checkpoint of(ebbstore.v1.Checkpoint taken) {
        return new Checkpoint(
                new Ref(taken.getStore(), taken.getId()),
                taken.getSavepoint(),
                Instant.ofEpochMilli(taken.getCreatedAtMs()),
                taken.getUploadedBytes(),
                taken.getTotalBytes(),
                Messages.offsetsOf(taken.getPositionsList()),
                taken.getCurrent());
    }
}
