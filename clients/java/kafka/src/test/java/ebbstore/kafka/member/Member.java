package ebbstore.kafka.member;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import ebbstore.client.EbbClient;
import ebbstore.client.EbbException;
import ebbstore.client.worker.Sink;
import ebbstore.kafka.GroupWorker;
import ebbstore.kafka.GroupWorkerBuilder;
import ebbstore.kafka.KafkaSink;
import ebbstore.kafka.KafkaSinkBuilder;
import java.io.IOException;
import java.io.OutputStream;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.RangeAssignor;

/** The member program that test/kafka/README.md specifies. */
public final class Member {
    static final ObjectMapper JSON = new ObjectMapper();

    private static final Map<String, String> CONSUMER_SETTINGS = Map.of(
            "brokers", "bootstrap.servers",
            "groupProtocol", "group.protocol",
            "instanceId", "group.instance.id",
            "sessionTimeoutMs", "session.timeout.ms",
            "heartbeatMs", "heartbeat.interval.ms",
            "maxPollMs", "max.poll.interval.ms");

    private Member() {}

    public static void main(String[] arguments) throws IOException {
        JsonNode settings = JSON.readTree(arguments[0]);
        try (var client = EbbClient.connect(settings.get("address").asText());
                var sink = sinkOf(settings)) {
            GroupWorker group = groupOf(client, sink, settings);
            Thread watch = new Thread(() -> stopWithStdin(group));
            watch.setDaemon(true);
            watch.start();
            group.run();
        } catch (RuntimeException | InterruptedException error) {
            print(event("failed")
                    .put(
                            "reason",
                            EbbException.in(error).map(EbbException::reason).orElse(""))
                    .put("message", textOf(error)));
            System.exit(1);
        }
        System.exit(0);
    }

    static ObjectNode event(String name) {
        return JSON.createObjectNode().put("event", name);
    }

    static void print(ObjectNode event) {
        System.out.println(event);
    }

    private static GroupWorker groupOf(EbbClient client, Sink<Object> sink, JsonNode settings) {
        Map<String, String> kafka = new HashMap<>();
        CONSUMER_SETTINGS.forEach((ours, theirs) -> {
            if (settings.has(ours)) {
                kafka.put(theirs, settings.get(ours).asText());
            }
        });
        if (settings.path("assignor").asText().equals("range")) {
            kafka.put("partition.assignment.strategy", RangeAssignor.class.getName());
        }
        Jobs.Plan plan = Jobs.named(settings.get("job").asText());
        GroupWorkerBuilder<Object> group = GroupWorker.newBuilder(
                        client, settings.get("name").asText(), plan.job(), kafka)
                .setSink(sink)
                .onPartition(change -> print(
                        event(change.type().name().toLowerCase(Locale.ROOT)).put("partition", change.partition())))
                .onWarning(error -> print(event("warning").put("message", error.getMessage())));
        plan.inputs()
                .forEach(input -> group.setTopic(
                        input, settings.get("topics").get(input.name()).asText()));
        if (settings.path("bounded").asBoolean()) {
            return (settings.has("drainToMs")
                            ? group.drainingTo(settings.get("drainToMs").asLong())
                            : group.bounded())
                    .build();
        }
        return group.build();
    }

    private static KafkaSink<Object> sinkOf(JsonNode settings) {
        Map<String, Object> kafka = new HashMap<>();
        kafka.put(
                "bootstrap.servers",
                settings.path("sinkBrokers").asText(settings.get("brokers").asText()));
        if (settings.has("deliveryTimeoutMs")) {
            int timeoutMs = settings.get("deliveryTimeoutMs").asInt();
            kafka.put("delivery.timeout.ms", timeoutMs);
            kafka.put("request.timeout.ms", Math.min(30_000, timeoutMs / 2));
        }
        KafkaSinkBuilder<Object> sink =
                KafkaSink.newBuilder(kafka, settings.get("output").asText());
        if (settings.path("exactlyOnce").asBoolean()) {
            sink.exactlyOnce();
        }
        if (settings.has("progressTopic")) {
            sink.setProgressTopic(settings.get("progressTopic").asText());
        }
        if (settings.path("skipUndeliverable").asBoolean()) {
            sink.onUndeliverable((message, error) -> print(event("undeliverable")
                    .put("id", message.id())
                    .put("topic", message.destination())
                    .put("key", new String(message.key(), UTF_8))
                    .put("bytes", message.value().length)));
        }
        return sink.build();
    }

    private static void stopWithStdin(GroupWorker group) {
        try {
            System.in.transferTo(OutputStream.nullOutputStream());
        } catch (IOException error) {
            error.printStackTrace();
        }
        group.stop();
    }

    private static String textOf(Throwable error) {
        return Stream.iterate(error, Objects::nonNull, Throwable::getCause)
                .map(Throwable::toString)
                .collect(Collectors.joining(" Cause: "));
    }
}
