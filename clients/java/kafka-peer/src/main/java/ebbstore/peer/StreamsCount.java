package ebbstore.peer;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.AppInfoParser;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Produced;

/** The benchmark's peer that test/kafka/README.md specifies: a keyed count in RocksDB, with a changelog. */
public final class StreamsCount {
    /** The default under exactly-once. */
    private static final int COMMIT_MS = 100;

    private StreamsCount() {}

    public static void main(String[] arguments) throws IOException {
        ObjectMapper json = new ObjectMapper();
        JsonNode settings = json.readTree(arguments[0]);
        String guarantee =
                settings.path("exactlyOnce").asBoolean() ? StreamsConfig.EXACTLY_ONCE_V2 : StreamsConfig.AT_LEAST_ONCE;
        System.out.println(json.createObjectNode()
                .put("event", "peer")
                .put("name", "Kafka Streams " + AppInfoParser.getVersion())
                .put("guarantee", guarantee)
                .put("commitMs", COMMIT_MS)
                .put("cache", "none"));

        StreamsBuilder builder = new StreamsBuilder();
        builder.stream(settings.get("topics").get("in").asText(), Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()))
                .groupByKey()
                .count()
                .toStream()
                .mapValues(count -> Long.toString(count))
                .to(settings.get("output").asText(), Produced.with(Serdes.ByteArray(), Serdes.String()));
        try (KafkaStreams streams = new KafkaStreams(builder.build(), configOf(settings, guarantee))) {
            streams.setStateListener((now, before) -> {
                if (now == KafkaStreams.State.ERROR) {
                    System.exit(1);
                }
            });
            streams.start();
            System.in.transferTo(OutputStream.nullOutputStream());
        }
    }

    private static Properties configOf(JsonNode settings, String guarantee) {
        Properties config = new Properties();
        config.put("application.id", settings.get("name").asText());
        config.put("bootstrap.servers", settings.get("brokers").asText());
        config.put("state.dir", settings.get("directory").asText());
        config.put("replication.factor", 1);
        config.put("processing.guarantee", guarantee);
        config.put("commit.interval.ms", COMMIT_MS);
        // The cache would merge a key's outputs, and each input must have its own.
        config.put("statestore.cache.max.bytes", 0);
        // The usual advice for throughput.
        config.put(StreamsConfig.producerPrefix("batch.size"), 128 << 10);
        return config;
    }
}
