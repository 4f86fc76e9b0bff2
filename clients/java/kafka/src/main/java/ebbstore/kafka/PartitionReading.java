package ebbstore.kafka;

import ebbstore.client.EbbException;
import ebbstore.client.worker.Source;
import ebbstore.client.worker.SourceLog;
import ebbstore.client.worker.SourceRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;

/** Reads one partition for one claim. It has a consumer to itself, so a slow store holds back no other. */
final class PartitionReading {
    static final long ENDLESS = Long.MAX_VALUE;
    /** The consumer keeps quiet about an outage, so the brokers are asked this often in any case. */
    private static final long CHECK_EVERY_NANOS = TimeUnit.SECONDS.toNanos(5);

    private static final String REMEDY = " Set the store's position, or drop the store.";

    private final Brokers brokers;
    private final TopicPartition partition;
    private final String name;
    private final Consumer<? super EbbException> warn;
    private final Source.Context<ConsumerRecord<byte[], byte[]>> ctx;
    private String topicId;
    private long checkedAtNanos;

    PartitionReading(
            Brokers brokers,
            TopicPartition partition,
            Consumer<? super EbbException> warn,
            Source.Context<ConsumerRecord<byte[], byte[]>> ctx) {
        this.brokers = brokers;
        this.partition = partition;
        this.warn = warn;
        this.ctx = ctx;
        name = "partition " + partition.partition() + " of topic \"" + partition.topic() + "\"";
    }

    /** Returns once it has reached the end. */
    void read(Map<String, Object> settings, OptionalLong position, long end) throws InterruptedException {
        try (var consumer = new PartitionConsumer(settings, partition)) {
            try {
                start(consumer, position);
                follow(consumer, end);
            } catch (OffsetOutOfRangeException error) {
                checkTopic();
                long offset = error.offsetOutOfRangePartitions().get(partition);
                if (!(error instanceof LogTruncationException)) {
                    checkBounds(offset, patiently(consumer::firstOffset));
                }
                throw lost(offset, "it was cut short before that." + REMEDY, error);
            }
        } catch (KafkaException error) {
            throw Failures.failedTo("read " + name, error);
        }
    }

    private void start(PartitionConsumer consumer, OptionalLong position) throws InterruptedException {
        SourceLog stored = ctx.storedLog();
        topicId = stored.id().isEmpty()
                ? patiently(() -> brokers.require(partition.topic())).id()
                : stored.id();
        if (partition.partition() >= checkTopic().partitions()) {
            throw Failures.topicUnsuitable("Kafka has no " + name + ".");
        }
        long first = patiently(consumer::firstOffset);
        if (position.isPresent()) {
            checkBounds(position.getAsLong(), first);
        }
        patiently(() -> consumer.seek(position.orElse(first), stored.epoch()));
    }

    private void follow(PartitionConsumer consumer, long end) throws InterruptedException {
        while (consumer.position() < end) {
            List<ConsumerRecord<byte[], byte[]>> records = patiently(consumer::poll);
            if (consumer.mayHaveSwitchedTopics() || System.nanoTime() - checkedAtNanos >= CHECK_EVERY_NANOS) {
                checkTopic();
            }
            collect(records, end);
            if (consumer.position() < end && consumer.isCaughtUp()) {
                ctx.setLog(new SourceLog(topicId, consumer.epoch()));
                ctx.caughtUp(consumer.position());
            }
        }
        ctx.setLog(new SourceLog(topicId, consumer.epoch()));
        ctx.caughtUp(end);
    }

    /** Hands on the records of each leader epoch by themselves. */
    private void collect(List<ConsumerRecord<byte[], byte[]>> records, long end) throws InterruptedException {
        for (int index = 0; index < records.size() && records.get(index).offset() < end; ) {
            Optional<Integer> epoch = records.get(index).leaderEpoch();
            List<SourceRecord<ConsumerRecord<byte[], byte[]>>> batch = new ArrayList<>(records.size() - index);
            for (; index < records.size(); index++) {
                ConsumerRecord<byte[], byte[]> record = records.get(index);
                if (record.offset() >= end || !record.leaderEpoch().equals(epoch)) {
                    break;
                }
                batch.add(new SourceRecord<>(record.offset(), record));
            }
            ctx.setLog(new SourceLog(topicId, PartitionConsumer.epochOf(epoch)));
            ctx.collect(batch);
        }
    }

    private Brokers.Topic checkTopic() throws InterruptedException {
        Optional<Brokers.Topic> topic = patiently(() -> brokers.describe(partition.topic()));
        checkedAtNanos = System.nanoTime();
        return topic.filter(found ->
                        topicId.isEmpty() || found.id().isEmpty() || found.id().equals(topicId))
                .orElseThrow(() -> Failures.positionLost(
                        "The store has read " + name + ", but that topic was "
                                + (topic.isPresent() ? "created anew." : "deleted.") + REMEDY,
                        null));
    }

    private void checkBounds(long offset, long first) throws InterruptedException {
        if (offset < first) {
            throw lost(
                    offset,
                    "Kafka has deleted offsets " + offset + " to " + (first - 1)
                            + ". To go on without them, set the store's position to " + first + ".",
                    null);
        }
        long end = patiently(() -> brokers.endOf(partition, IsolationLevel.READ_UNCOMMITTED));
        if (offset > end) {
            throw lost(offset, "it ends at " + end + ", so it was cut short or created anew." + REMEDY, null);
        }
    }

    private EbbException lost(long offset, String why, Throwable cause) {
        return Failures.positionLost("The store needs " + name + " from offset " + offset + ", but " + why, cause);
    }

    private <T> T patiently(Failures.Attempt<T> attempt) throws InterruptedException {
        return Failures.patiently("read " + name, warn, attempt);
    }
}
