package ebbstore.kafka;

import java.time.Duration;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;

/** The group's offsets in Kafka. They follow the stores' positions, and nothing is ever read from them. */
final class GroupOffsets {
    // The bindings of librdkafka read and write metadata as C strings, with the NUL at their end.
    static final String FINISHED = "ebbstore: finished\0";
    static final String DRAINED = "ebbstore: drained\0";

    private final Topics topics;
    private final Map<TopicPartition, OffsetAndMetadata> unsent = new ConcurrentHashMap<>();

    GroupOffsets(Topics topics) {
        this.topics = topics;
    }

    /** Any thread can call it. A mark that is not empty tells the others in a bounded run that the partition is done. */
    void note(int partition, Map<String, Long> positions, String mark) {
        for (Topics.Route route : topics.keyed) {
            Long position = positions.get(route.input().name());
            if (position != null) {
                unsent.put(route.partitionFor(partition), new OffsetAndMetadata(position, mark));
            }
        }
    }

    void forget(int partition) {
        unsent.keySet().removeIf(each -> each.partition() == partition);
    }

    /** What fails is sent again by the next call. So is a mark, which an earlier owner's late commit can overwrite. */
    void send(Consumer<?, ?> member, Duration timeout) {
        Map<TopicPartition, OffsetAndMetadata> sent = Map.copyOf(unsent);
        if (!sent.isEmpty()) {
            member.commitSync(sent, timeout);
            sent.forEach((partition, offset) -> {
                if (offset.metadata().isEmpty()) {
                    unsent.remove(partition, offset);
                }
            });
        }
    }

    /** Throws unless the broker still counts this member in, since it takes offsets from no other. */
    void proveMembership(Consumer<?, ?> member, int partition) {
        TopicPartition lead = new TopicPartition(topics.lead, partition);
        OffsetAndMetadata stored =
                member.committed(Set.of(lead), Brokers.CALL_TIMEOUT).get(lead);
        member.commitSync(
                Map.of(lead, new OffsetAndMetadata(stored == null ? 0 : stored.offset())), Brokers.CALL_TIMEOUT);
    }

    /** Whether every partition, whoever had it, was read to its end and given that mark. */
    boolean areAllMarked(Consumer<?, ?> member, String mark) {
        Set<TopicPartition> all = new HashSet<>(topics.partitionsOf(topics.keyed));
        Map<TopicPartition, OffsetAndMetadata> stored = member.committed(all, Brokers.CALL_TIMEOUT);
        return all.stream().allMatch(partition -> {
            OffsetAndMetadata offset = stored.get(partition);
            return offset != null && offset.metadata().equals(mark) && offset.offset() >= topics.endOf(partition);
        });
    }
}
