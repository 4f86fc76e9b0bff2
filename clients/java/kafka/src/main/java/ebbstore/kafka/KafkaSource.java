package ebbstore.kafka;

import ebbstore.client.EbbException;
import ebbstore.client.worker.Source;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;

/** One partition as the source of one worker, with no group. Its methods change it: set it up before the run. */
public final class KafkaSource implements Source<ConsumerRecord<byte[], byte[]>> {
    private final Map<String, Object> settings;
    private final TopicPartition partition;
    private Consumer<? super EbbException> warn = new LoggedWarnings();
    /** Empty until the first reading has looked it up. */
    private OptionalLong end = OptionalLong.of(PartitionReading.ENDLESS);

    private KafkaSource(Map<String, Object> settings, TopicPartition partition) {
        this.settings = settings;
        this.partition = partition;
    }

    /** Takes the settings of Kafka's consumer, as a map or as properties. */
    public static KafkaSource of(Map<?, ?> settings, String topic, int partition) {
        return new KafkaSource(Settings.copyOf(settings), new TopicPartition(topic, partition));
    }

    /** Ends where the partition ends when it is first read. */
    public KafkaSource bounded() {
        end = OptionalLong.empty();
        return this;
    }

    /** Ends before this offset. */
    public KafkaSource bounded(long endOffset) {
        end = OptionalLong.of(endOffset);
        return this;
    }

    /** Hears of the outages that are waited out. By default they are logged. */
    public KafkaSource onWarning(Consumer<? super EbbException> hook) {
        warn = hook;
        return this;
    }

    @Override
    public void read(OptionalLong position, Context<ConsumerRecord<byte[], byte[]>> ctx) throws InterruptedException {
        String job = "read topic \"" + partition.topic() + "\"";
        try (var brokers = new Brokers(settings)) {
            if (end.isEmpty()) {
                end = OptionalLong.of(Failures.patiently(job, warn, () -> findEnd(brokers)));
            }
            new PartitionReading(brokers, partition, warn, ctx).read(settings, position, end.getAsLong());
        } catch (KafkaException error) {
            throw Failures.failedTo(job, error);
        }
    }

    private long findEnd(Brokers brokers) throws InterruptedException {
        // The reading refuses a partition that is missing, where a search for its end would go on for ever.
        boolean exists =
                partition.partition() < brokers.require(partition.topic()).partitions();
        return exists ? brokers.endOf(partition, IsolationLevel.READ_COMMITTED) : 0;
    }
}
