package ebbstore.kafka;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectWriter;
import ebbstore.client.Bytes;
import ebbstore.client.EbbException;
import ebbstore.client.worker.OutboxMessage;
import ebbstore.client.worker.Output;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.Serializer;

/** A sink's options. By default each output is written at least once, as JSON, under the key that was being handled. */
public final class KafkaSinkBuilder<O> {
    private static final ObjectWriter JSON = new ObjectMapper().writer();

    /** Gives an output's topic, key, value, time and headers. The partition is the partitioner's to choose. */
    @FunctionalInterface
    public interface RecordEncoder<O> {
        ProducerRecord<byte[], byte[]> encode(Output<O> output) throws Exception;
    }

    /** What it throws ends the run. It can get the same output again after a crash. */
    @FunctionalInterface
    public interface UndeliverableHandler {
        void handle(OutboxMessage message, EbbException error) throws Exception;
    }

    interface MessageEncoder<O> {
        OutboxMessage encode(Output<O> output) throws Exception;
    }

    final Map<String, Object> kafka;
    final String topic;
    MessageEncoder<O> encoder = output -> messageOf(output, JSON.writeValueAsBytes(output.value()));
    String transactionalIdPrefix = "ebbstore";
    String progressTopic = "ebbstore-progress";

    /** Null if there is none. */
    private UndeliverableHandler onUndeliverable;

    private boolean isExactlyOnce;

    KafkaSinkBuilder(Map<?, ?> settings, String topic) {
        kafka = Settings.ofProducer(Settings.copyOf(settings));
        this.topic = topic;
    }

    /** In place of JSON. Null makes a tombstone. It is called from several threads at once. */
    public KafkaSinkBuilder<O> setValueSerializer(Serializer<? super O> serializer) {
        encoder = output -> messageOf(output, serializer.serialize(topic, output.value()));
        return this;
    }

    /** In place of a value serializer. It is called from several threads at once. */
    public KafkaSinkBuilder<O> setRecordEncoder(RecordEncoder<O> records) {
        encoder = output -> messageOf(output.id(), records.encode(output));
        return this;
    }

    /** A {@code read_committed} consumer sees each output once. The sink must then be the main one. */
    public KafkaSinkBuilder<O> exactlyOnce() {
        isExactlyOnce = true;
        return this;
    }

    /** A store's {@code transactional.id} is PREFIX.STORE. The default is {@code ebbstore}. */
    public KafkaSinkBuilder<O> setTransactionalIdPrefix(String prefix) {
        transactionalIdPrefix = prefix;
        return this;
    }

    /** The compacted topic of the stores' markers, which is made if it is missing. The default is {@code ebbstore-progress}. */
    public KafkaSinkBuilder<O> setProgressTopic(String name) {
        progressTopic = name;
        return this;
    }

    /** Gets each output that is refused for its size, and the job goes on without it. With no hook, the run fails. */
    public KafkaSinkBuilder<O> onUndeliverable(UndeliverableHandler hook) {
        onUndeliverable = hook;
        return this;
    }

    /** Do not change the builder afterwards. */
    public KafkaSink<O> build() {
        if (kafka.containsKey("transactional.id")) {
            throw new IllegalStateException(
                    "Each store has its own transactional.id. Use exactlyOnce and setTransactionalIdPrefix.");
        }
        return isExactlyOnce ? new ExactlyOnceSink<>(this) : new AtLeastOnceSink<>(this);
    }

    void refuse(OutboxMessage message, Throwable cause) throws Exception {
        String job = "write output " + message.id() + ", of " + MessageProducer.sizeOf(message) + " bytes, to topic \""
                + message.destination() + "\"";
        if (onUndeliverable == null) {
            throw Failures.failedTo(job + ". To go on without it, give the sink an onUndeliverable hook", cause);
        }
        onUndeliverable.handle(message, Failures.failedTo(job, cause));
    }

    private OutboxMessage messageOf(Output<O> output, byte[] value) {
        byte[] key = output.key().map(Bytes::toByteArray).orElse(null);
        return new OutboxMessage(output.id(), topic, key, value, OptionalLong.empty(), List.of());
    }

    private static OutboxMessage messageOf(String id, ProducerRecord<byte[], byte[]> record) {
        if (record.partition() != null) {
            throw new IllegalArgumentException(
                    "The record of output " + id + " names a partition. Leave that to the partitioner.");
        }
        return new OutboxMessage(
                id,
                record.topic(),
                record.key(),
                record.value(),
                record.timestamp() == null ? OptionalLong.empty() : OptionalLong.of(record.timestamp()),
                Arrays.stream(record.headers().toArray())
                        .map(header -> new OutboxMessage.Header(header.key(), header.value()))
                        .toList());
    }
}
