package ebbstore.client;

import ebbstore.client.transport.Errors;
import ebbstore.v1.DescribeStoreResponse;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Collectors;

/**
 * What a store holds.
 *
 * @param blockingTimer the timer that holds the event clock back, if one does
 * @param checkpoints empty if the server has no repository
 */
public record StoreInfo(
        Map<String, StateInfo> states,
        List<String> watermarkInputs,
        boolean hasManualClock,
        Map<String, Long> positions,
        long epoch,
        boolean isOwned,
        OptionalLong watermarkMs,
        OptionalLong eventClockMs,
        long timers,
        long queuedExpiries,
        long diskBytes,
        Optional<Event> blockingTimer,
        Optional<CheckpointStatus> checkpoints,
        OptionalLong lastWriteMs) {
    /** The entries include those that are expired but not yet removed. A codec without a name is empty. */
    public record StateInfo(
            long entries,
            long sizeBytes,
            long entriesCleanedUp,
            Duration cleanupLag,
            String codec,
            String mapKeyCodec) {
        private static StateInfo of(ebbstore.v1.StateInfo state) {
            return new StateInfo(
                    state.getEntries(),
                    state.getSizeBytes(),
                    state.getEntriesCleanedUp(),
                    Duration.ofMillis(state.getCleanupLagMs()),
                    state.getState().getCodec(),
                    state.getState().getMapKeyCodec());
        }
    }

    /** How old the last checkpoint is, whether the store has changed since, and why the last attempt failed. */
    public record CheckpointStatus(OptionalLong ageMs, boolean isBehind, Optional<EbbException> failure) {
        private static CheckpointStatus of(ebbstore.v1.CheckpointStatus status) {
            return new CheckpointStatus(
                    Messages.optional(status.hasAgeMs(), status.getAgeMs()),
                    status.getBehind(),
                    status.hasFailure() ? Optional.of(Errors.of(status.getFailure())) : Optional.empty());
        }
    }

    static StoreInfo of(DescribeStoreResponse store) {
        return new StoreInfo(
                store.getStatesList().stream()
                        .collect(Collectors.toUnmodifiableMap(
                                info -> info.getState().getName(), StateInfo::of)),
                List.copyOf(store.getOptions().getWatermarkInputsList()),
                store.getOptions().getManualClock(),
                Messages.offsetsOf(store.getPositionsList()),
                store.getEpoch(),
                store.getOwned(),
                Messages.optional(store.hasWatermarkMs(), store.getWatermarkMs()),
                Messages.optional(store.hasEventClockMs(), store.getEventClockMs()),
                store.getTimers(),
                store.getQueuedExpiries(),
                store.getDiskBytes(),
                store.hasBlockingTimer() ? Optional.of(DueEvents.eventOf(store.getBlockingTimer())) : Optional.empty(),
                store.hasCheckpoints() ? Optional.of(CheckpointStatus.of(store.getCheckpoints())) : Optional.empty(),
                Messages.optional(store.hasLastWriteMs(), store.getLastWriteMs()));
    }
}
