package ebbstore.kafka;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.ClusterResource;
import org.apache.kafka.common.ClusterResourceListener;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Reads the committed records of one partition, in no group. It throws Kafka's own errors. */
final class PartitionConsumer implements AutoCloseable {
    private static final Duration POLL_TIMEOUT = Duration.ofMillis(100);

    /** Kafka's client tells a deserializer of each update of its metadata. */
    private final class MetadataWatch extends ByteArrayDeserializer implements ClusterResourceListener {
        @Override
        public void onUpdate(ClusterResource cluster) {
            hasNewMetadata.set(true);
        }
    }

    private final AtomicBoolean hasNewMetadata = new AtomicBoolean();
    private final TopicPartition partition;
    private final KafkaConsumer<byte[], byte[]> consumer;
    private OffsetAndMetadata next;

    PartitionConsumer(Map<String, Object> settings, TopicPartition partition) {
        this.partition = partition;
        consumer = new KafkaConsumer<>(Settings.ofReader(settings), new MetadataWatch(), new ByteArrayDeserializer());
        consumer.assign(List.of(partition));
    }

    static OptionalInt epochOf(Optional<Integer> epoch) {
        return epoch.isPresent() ? OptionalInt.of(epoch.get()) : OptionalInt.empty();
    }

    long firstOffset() {
        long first = consumer.beginningOffsets(List.of(partition), Brokers.CALL_TIMEOUT)
                .get(partition);
        // The consumer takes the last offset that it looked up for the partition's end, and would report no lag.
        consumer.endOffsets(List.of(partition), Brokers.CALL_TIMEOUT);
        return first;
    }

    /** Call {@link #firstOffset} before: once the leader is known, this throws if the epoch ends before the offset. */
    long seek(long offset, OptionalInt epoch) {
        next = new OffsetAndMetadata(offset, epoch.stream().boxed().findAny(), "");
        consumer.seek(partition, next);
        return consumer.position(partition, Brokers.CALL_TIMEOUT);
    }

    List<ConsumerRecord<byte[], byte[]>> poll() {
        ConsumerRecords<byte[], byte[]> records = consumer.poll(POLL_TIMEOUT);
        next = records.nextOffsets().getOrDefault(partition, next);
        return records.records(partition);
    }

    /** All below it has been polled, the markers of transactions and aborted records included. */
    long position() {
        return next.offset();
    }

    /** The leader epoch just below the position. */
    OptionalInt epoch() {
        return epochOf(next.leaderEpoch());
    }

    boolean isCaughtUp() {
        return consumer.currentLag(partition).orElse(1) <= 0;
    }

    /** Since the last call. It fetches by the topic's id, so only new metadata can make it follow a new topic. */
    boolean mayHaveSwitchedTopics() {
        return hasNewMetadata.getAndSet(false);
    }

    @Override
    public void close() {
        Interrupts.deferDuring(() -> consumer.close(CloseOptions.timeout(Duration.ZERO)));
    }
}
