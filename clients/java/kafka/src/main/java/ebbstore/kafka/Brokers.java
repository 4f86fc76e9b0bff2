package ebbstore.kafka;

import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.CreateTopicsOptions;
import org.apache.kafka.clients.admin.DescribeConfigsOptions;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/** Asks the cluster about its topics. Threads can share it. Each call blocks, and throws Kafka's own errors. */
final class Brokers implements AutoCloseable {
    static final Duration CALL_TIMEOUT = Duration.ofSeconds(10);
    private static final int CALL_TIMEOUT_MS = (int) CALL_TIMEOUT.toMillis();

    /** The id is empty if the brokers are too old to give one. */
    record Topic(String id, int partitions) {}

    private final Admin admin;

    Brokers(Map<String, Object> settings) {
        admin = Admin.create(settings);
    }

    Optional<Topic> describe(String name) throws InterruptedException {
        var options = new DescribeTopicsOptions().timeoutMs(CALL_TIMEOUT_MS);
        try {
            var topic = await(admin.describeTopics(List.of(name), options)
                    .topicNameValues()
                    .get(name));
            boolean hasId = topic.topicId() != null && !topic.topicId().equals(Uuid.ZERO_UUID);
            return Optional.of(new Topic(
                    hasId ? topic.topicId().toString() : "", topic.partitions().size()));
        } catch (UnknownTopicOrPartitionException missing) {
            return Optional.empty();
        }
    }

    Topic require(String name) throws InterruptedException {
        return describe(name).orElseThrow(() -> Failures.topicUnsuitable("Kafka has no topic \"" + name + "\"."));
    }

    Map<TopicPartition, Long> endsOf(Collection<TopicPartition> partitions, IsolationLevel level)
            throws InterruptedException {
        Map<TopicPartition, OffsetSpec> latest = new HashMap<>();
        partitions.forEach(partition -> latest.put(partition, OffsetSpec.latest()));
        Map<TopicPartition, Long> ends = new HashMap<>();
        await(admin.listOffsets(latest, new ListOffsetsOptions(level).timeoutMs(CALL_TIMEOUT_MS))
                        .all())
                .forEach((partition, end) -> ends.put(partition, end.offset()));
        return ends;
    }

    long endOf(TopicPartition partition, IsolationLevel level) throws InterruptedException {
        return endsOf(List.of(partition), level).get(partition);
    }

    void create(NewTopic topic) throws InterruptedException {
        await(admin.createTopics(List.of(topic), new CreateTopicsOptions().timeoutMs(CALL_TIMEOUT_MS))
                .all());
    }

    String settingOf(String topic, String name) throws InterruptedException {
        var resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
        var options = new DescribeConfigsOptions().timeoutMs(CALL_TIMEOUT_MS);
        return await(admin.describeConfigs(List.of(resource), options).all())
                .get(resource)
                .get(name)
                .value();
    }

    @Override
    public void close() {
        admin.close(Duration.ZERO);
    }

    private static <T> T await(KafkaFuture<T> answer) throws InterruptedException {
        try {
            return answer.get();
        } catch (ExecutionException error) {
            throw error.getCause() instanceof KafkaException cause ? cause : new KafkaException(error.getCause());
        }
    }
}
