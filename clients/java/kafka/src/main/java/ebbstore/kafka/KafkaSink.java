package ebbstore.kafka;

import ebbstore.client.worker.Sink;
import java.util.Map;

/** Writes outputs to Kafka. Any number of workers can share one. */
public interface KafkaSink<O> extends Sink<O>, AutoCloseable {
    /** Each record has its output's id in this header. */
    String ID_HEADER = "ebbstore-id";

    /** Takes the settings of Kafka's producer, as a map or as properties. */
    static <O> KafkaSinkBuilder<O> newBuilder(Map<?, ?> settings, String topic) {
        return new KafkaSinkBuilder<>(settings, topic);
    }

    /** Call it once the workers have stopped. */
    @Override
    void close();
}
