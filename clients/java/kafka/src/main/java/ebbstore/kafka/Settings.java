package ebbstore.kafka;

import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicInteger;

/** Derives the settings of each Kafka client from the user's. */
final class Settings {
    private Settings() {}

    static Map<String, Object> copyOf(Map<?, ?> given) {
        Map<String, Object> settings = new HashMap<>();
        if (given instanceof Properties properties) {
            properties.stringPropertyNames().forEach(name -> settings.put(name, properties.getProperty(name)));
        }
        given.forEach((name, value) -> settings.put(name.toString(), value));
        return settings;
    }

    /** For the consumer that is in the group. */
    static Map<String, Object> ofMember(Map<String, Object> given, String name) {
        Map<String, Object> settings = ofConsumer(given);
        settings.putIfAbsent("group.id", name);
        if (!"consumer".equalsIgnoreCase(String.valueOf(settings.get("group.protocol")))) {
            // Only the stores that change hands are then let go.
            settings.putIfAbsent(
                    "partition.assignment.strategy", "org.apache.kafka.clients.consumer.CooperativeStickyAssignor");
        }
        return settings;
    }

    /** For a consumer that reads one partition, and is in no group. */
    static Map<String, Object> ofReader(Map<String, Object> given) {
        Map<String, Object> settings = ofConsumer(given);
        settings.keySet().removeIf(name -> name.startsWith("group."));
        settings.putIfAbsent("max.poll.records", 4096);
        settings.put("isolation.level", "read_committed");
        return settings;
    }

    static Map<String, Object> ofProducer(Map<String, Object> given) {
        Map<String, Object> settings = new HashMap<>(given);
        settings.putIfAbsent("batch.size", 64 << 10);
        settings.putIfAbsent("delivery.timeout.ms", 300_000);
        // A broker takes any batch as a new producer's first, so a second one could overtake one that was refused.
        settings.putIfAbsent("max.in.flight.requests.per.connection", 1);
        settings.put("enable.idempotence", true);
        settings.put("acks", "all");
        return settings;
    }

    static AtomicInteger batchBytesIn(Map<String, Object> producer) {
        return new AtomicInteger(
                Integer.parseInt(producer.get("batch.size").toString().trim()));
    }

    /** Only a store's commit may move an offset, and neither a position nor a topic that is gone may be made up. */
    private static Map<String, Object> ofConsumer(Map<String, Object> given) {
        Map<String, Object> settings = new HashMap<>(given);
        settings.put("enable.auto.commit", false);
        settings.put("auto.offset.reset", "none");
        settings.put("allow.auto.create.topics", false);
        return settings;
    }
}
