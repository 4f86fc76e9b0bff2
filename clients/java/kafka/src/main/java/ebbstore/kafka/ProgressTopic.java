package ebbstore.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import ebbstore.client.worker.SinkUnavailableException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TopicExistsException;

/** The compacted topic that has each transactional id's last marker. What was read once is not read again. */
final class ProgressTopic implements AutoCloseable {
    /** The active segment is never compacted, and every new member reads it. */
    private static final Map<String, String> TOPIC_SETTINGS =
            Map.of("cleanup.policy", "compact", "segment.bytes", "16777216");
    /** Longer than a dead member's transaction holds up reading. */
    private static final long STALL_NANOS = TimeUnit.SECONDS.toNanos(60);

    private static final long CREATION_PAUSE_MS = 100;

    private final Map<String, Object> settings;
    private final TopicPartition partition;
    private final Lock lock = new ReentrantLock();
    private final Map<String, String> markers = new HashMap<>();
    private Brokers brokers;
    /** Null until the first read, and after one that has failed. */
    private PartitionConsumer consumer;

    private String topicId;

    ProgressTopic(Map<String, Object> producerSettings, String topic) {
        settings = Settings.copyOf(producerSettings);
        // A producer's interceptors do not fit a consumer.
        settings.remove("interceptor.classes");
        partition = new TopicPartition(topic, 0);
    }

    ProducerRecord<byte[], byte[]> recordOf(String id, String marker) {
        return new ProducerRecord<>(
                partition.topic(), partition.partition(), id.getBytes(UTF_8), marker.getBytes(UTF_8));
    }

    /** Call it once the id's earlier producers are fenced. */
    Optional<String> markerOf(String id) throws InterruptedException {
        lock.lockInterruptibly();
        try {
            catchUp();
            return Optional.ofNullable(markers.get(id));
        } catch (RuntimeException error) {
            forget();
            throw error instanceof OffsetOutOfRangeException
                    ? new SinkUnavailableException(
                            "Topic \"" + partition.topic() + "\" was cut short, and is read again.", error)
                    : error;
        } finally {
            lock.unlock();
        }
    }

    @Override
    public void close() {
        lock.lock();
        try {
            forget();
            if (brokers != null) {
                brokers.close();
                brokers = null;
            }
        } finally {
            lock.unlock();
        }
    }

    private void catchUp() throws InterruptedException {
        if (brokers == null) {
            brokers = new Brokers(settings);
        }
        String foundId = findOrCreate().id();
        if (consumer == null || !foundId.equals(topicId)) {
            forget();
            checkCompaction();
            topicId = foundId;
            consumer = new PartitionConsumer(settings, partition);
            consumer.seek(consumer.firstOffset(), OptionalInt.empty());
        }
        // The end for read_committed stops at any open transaction, behind which the last marker can lie.
        long end = brokers.endOf(partition, IsolationLevel.READ_UNCOMMITTED);
        long movedAtNanos = System.nanoTime();
        while (consumer.position() < end) {
            long before = consumer.position();
            consumer.poll().forEach(this::note);
            if (consumer.position() > before) {
                movedAtNanos = System.nanoTime();
            } else if (System.nanoTime() - movedAtNanos > STALL_NANOS) {
                throw new TimeoutException(
                        "An open transaction or an outage holds up topic \"" + partition.topic() + "\".");
            }
        }
    }

    private void note(ConsumerRecord<byte[], byte[]> record) {
        if (record.key() != null) {
            markers.put(
                    new String(record.key(), UTF_8), record.value() == null ? null : new String(record.value(), UTF_8));
        }
    }

    private Brokers.Topic findOrCreate() throws InterruptedException {
        Optional<Brokers.Topic> found = brokers.describe(partition.topic());
        while (found.isEmpty()) {
            create();
            found = brokers.describe(partition.topic());
        }
        return found.get();
    }

    private void create() throws InterruptedException {
        try {
            brokers.create(new NewTopic(partition.topic(), Optional.of(1), Optional.empty()).configs(TOPIC_SETTINGS));
        } catch (TopicExistsException notYetKnownEverywhere) {
            Thread.sleep(CREATION_PAUSE_MS);
        } catch (KafkaException error) {
            throw Failures.mayPass(error)
                    ? error
                    : Failures.topicUnsuitable("Could not create the progress topic \"" + partition.topic()
                            + "\". Create it with one partition and cleanup.policy=compact. " + error);
        }
    }

    private void checkCompaction() throws InterruptedException {
        try {
            String policy = brokers.settingOf(partition.topic(), "cleanup.policy");
            if (!policy.equals("compact")) {
                throw Failures.topicUnsuitable("The progress topic \"" + partition.topic() + "\" has cleanup.policy="
                        + policy + ", so Kafka could delete a marker. It needs cleanup.policy=compact.");
            }
        } catch (AuthorizationException cannotTell) {
            // Publishing does not need the right to see a topic's settings.
        }
    }

    private void forget() {
        markers.clear();
        if (consumer != null) {
            PartitionConsumer closing = consumer;
            consumer = null;
            closing.close();
        }
    }
}
