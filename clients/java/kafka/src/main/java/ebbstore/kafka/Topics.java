package ebbstore.kafka;

import ebbstore.client.worker.Input;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;

/** The topics of a job's inputs, as they are when a member starts. */
final class Topics {
    record Route(Input<ConsumerRecord<byte[], byte[]>, ?> input, String topic) {
        /** What the store with this number reads. */
        TopicPartition partitionFor(int store) {
            return new TopicPartition(topic, input.isBroadcast() ? 0 : store);
        }
    }

    final List<Route> routes;
    final List<Route> keyed;
    /** The group deals out this topic's partitions, and those of the others go with them. */
    final String lead;

    int count;

    private final String name;
    private Map<TopicPartition, Long> ends = Map.of();

    Topics(String name, List<Route> routes) {
        this.name = name;
        this.routes = routes;
        keyed = routes.stream().filter(route -> !route.input().isBroadcast()).toList();
        if (keyed.isEmpty()) {
            throw new IllegalStateException("A group needs an input that is not broadcast.");
        }
        lead = keyed.get(0).topic();
    }

    void find(Brokers brokers, boolean isBounded) throws InterruptedException {
        count = brokers.require(lead).partitions();
        for (Route route : routes) {
            checkFit(route, brokers.require(route.topic()).partitions());
        }
        if (isBounded) {
            ends = brokers.endsOf(partitionsOf(routes), IsolationLevel.READ_COMMITTED);
        }
    }

    /** Throws if they have changed since they were found. */
    void check(Brokers brokers) throws InterruptedException {
        int now = countOf(brokers, lead);
        if (now != count) {
            throw Failures.partitionsChanged(
                    ("Topic \"%s\" has %s partitions, and the stores of \"%s\" were made for %s. "
                                    + "Stop the producers and all workers, then run: ebbstore rescale %3$s --from %4$s --to %2$s "
                                    + "--partitioner murmur2|crc32 %5$s")
                            .formatted(lead, now, name, count, now > count ? "--keep-positions" : "--no-positions"));
        }
        for (Route route : routes) {
            if (route != keyed.get(0)) {
                checkFit(route, countOf(brokers, route.topic()));
            }
        }
    }

    long endOf(TopicPartition partition) {
        return ends.getOrDefault(partition, PartitionReading.ENDLESS);
    }

    List<TopicPartition> partitionsOf(List<Route> some) {
        return some.stream()
                .flatMap(route -> IntStream.range(0, count).mapToObj(route::partitionFor))
                .distinct()
                .toList();
    }

    private static int countOf(Brokers brokers, String topic) throws InterruptedException {
        return brokers.describe(topic)
                .orElseThrow(
                        () -> Failures.positionLost("Topic \"" + topic + "\" was deleted while it was read.", null))
                .partitions();
    }

    private void checkFit(Route route, int partitions) {
        if (partitions != (route.input().isBroadcast() ? 1 : count)) {
            String rule = route.input().isBroadcast()
                    ? "a broadcast topic must have one, so that all stores read it in the same order."
                    : "\"" + lead + "\" has " + count + ". Topics that feed the same stores must have equally many.";
            throw Failures.topicUnsuitable(
                    "Topic \"" + route.topic() + "\" has " + partitions + " partitions, and " + rule);
        }
    }
}
