package ebbstore.kafka;

import ebbstore.client.EbbException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.RebalanceInProgressException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * The consumer that is in the group, and its partitions. It reads nothing, so no restore and no slow handler can keep
 * it from polling. Only the run's thread uses it.
 */
final class Membership implements ConsumerRebalanceListener, AutoCloseable {
    private static final Duration POLL_TIMEOUT = Duration.ofMillis(100);
    /** The next owner commits the same offsets, so a hand-over does not wait long for Kafka to take them. */
    private static final Duration LAST_OFFSETS_TIMEOUT = Duration.ofSeconds(2);

    private final Assignment.Run run;
    private final KafkaConsumer<byte[], byte[]> consumer;
    private final Map<Integer, Assignment> assignments = new ConcurrentHashMap<>();
    private boolean hasJoined;

    Membership(Assignment.Run run) {
        this.run = run;
        var settings = Settings.ofMember(run.settings().kafka, run.settings().name);
        consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
        consumer.subscribe(List.of(run.topics().lead), this);
        // The run's thread may be waiting for a broker, which must not use up the time for letting go.
        run.ending().onDue(() -> assignments.values().forEach(Assignment::stop));
    }

    /** Takes part in rebalances, and answers the partitions that were fenced. */
    void poll() {
        consumer.poll(POLL_TIMEOUT);
        for (Assignment assignment : assignments.values()) {
            if (assignment.wantsProof()) {
                assignment.onProof(commit(() -> run.offsets().proveMembership(consumer, assignment.partition)));
            }
        }
    }

    void sendOffsets(Duration timeout) {
        commit(() -> run.offsets().send(consumer, timeout));
    }

    boolean isGroupDone() {
        if (!hasJoined || !assignments.values().stream().allMatch(Assignment::isFinished)) {
            return false;
        }
        sendOffsets(Brokers.CALL_TIMEOUT);
        return run.offsets().areAllMarked(consumer, run.settings().mark);
    }

    void releaseAll() {
        release(List.copyOf(assignments.values()), run.ending()::fail);
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
        hasJoined = true;
        consumer.pause(partitions);
        for (TopicPartition each : partitions) {
            // Without a position, the consumer would look for one.
            consumer.seek(each, 0);
            // One that is new to the topic must get no store. The next check of the topics stops the run.
            if (each.partition() < run.topics().count && !run.ending().isDue()) {
                assignments.computeIfAbsent(each.partition(), partition -> Assignment.start(run, partition));
            }
        }
    }

    /** The partitions move only once it has returned. */
    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
        release(assignmentsOf(partitions), error -> {
            if (error instanceof EbbException passing) {
                run.settings().warn.accept(passing);
            } else {
                run.ending().fail(error);
            }
        });
    }

    @Override
    public void onPartitionsLost(Collection<TopicPartition> partitions) {
        abandon(assignmentsOf(partitions));
    }

    /** Rolls back what was not released, and leaves. A static member keeps its partitions until its session ends. */
    @Override
    public void close() {
        abandon(List.copyOf(assignments.values()));
        Interrupts.deferDuring(() -> consumer.close(CloseOptions.timeout(Brokers.CALL_TIMEOUT)));
    }

    private void release(List<Assignment> leaving, Consumer<Throwable> onError) {
        leaving.forEach(Assignment::stop);
        try {
            for (Assignment assignment : leaving) {
                assignment.awaitEnd().ifPresent(onError);
            }
        } catch (InterruptedException error) {
            throw new InterruptException(error);
        }
        sendOffsets(LAST_OFFSETS_TIMEOUT);
        leaving.forEach(this::forget);
    }

    private void abandon(List<Assignment> leaving) {
        leaving.forEach(Assignment::abandon);
        leaving.forEach(this::forget);
    }

    private void forget(Assignment assignment) {
        assignments.remove(assignment.partition);
        run.offsets().forget(assignment.partition);
    }

    private List<Assignment> assignmentsOf(Collection<TopicPartition> partitions) {
        return partitions.stream()
                .map(each -> assignments.get(each.partition()))
                .filter(Objects::nonNull)
                .toList();
    }

    /** Returns whether the broker took the offsets. If this member is out for good, its next poll says so. */
    private boolean commit(Runnable request) {
        try {
            request.run();
            return true;
        } catch (InterruptException error) {
            throw error;
        } catch (RebalanceInProgressException | CommitFailedException rebalancing) {
            return false;
        } catch (KafkaException error) {
            run.settings().warn.accept(Failures.failedTo("commit offsets to Kafka", error));
            return false;
        }
    }
}
