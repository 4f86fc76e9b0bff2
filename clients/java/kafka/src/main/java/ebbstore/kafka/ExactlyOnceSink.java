package ebbstore.kafka;

import ebbstore.client.EbbException;
import ebbstore.client.worker.OutboxMessage;
import ebbstore.client.worker.Output;
import ebbstore.client.worker.TransactionalSink;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.common.KafkaException;

/** Publishes each store's outbox in Kafka's transactions. */
final class ExactlyOnceSink<O> implements KafkaSink<O>, TransactionalSink<O> {
    private final KafkaSinkBuilder<O> settings;
    private final AtomicInteger batchBytes;
    private final ProgressTopic progress;

    ExactlyOnceSink(KafkaSinkBuilder<O> settings) {
        this.settings = settings;
        batchBytes = Settings.batchBytesIn(settings.kafka);
        progress = new ProgressTopic(settings.kafka, settings.progressTopic);
    }

    @Override
    public OutboxMessage encode(Output<O> output) throws Exception {
        return settings.encoder.encode(output);
    }

    @Override
    public Publisher open(String store) throws InterruptedException {
        String id = settings.transactionalIdPrefix + "." + store;
        Map<String, Object> kafka = Settings.copyOf(settings.kafka);
        kafka.put("transactional.id", id);
        // A dead member's open transaction holds up all readers for this long.
        kafka.putIfAbsent("transaction.timeout.ms", 20_000);
        try {
            MessageProducer producer = new MessageProducer(kafka, settings.topic, batchBytes);
            try {
                // This ends the transactions of all earlier producers, so the marker that is read next is final.
                producer.kafka.initTransactions();
                return new KafkaPublisher(settings, producer, progress, id, progress.markerOf(id));
            } catch (RuntimeException | InterruptedException error) {
                producer.close();
                throw error;
            }
        } catch (KafkaException error) {
            throw KafkaPublisher.failureOf("begin to publish as \"" + id + "\"", error);
        }
    }

    @Override
    public void onUndeliverable(OutboxMessage message, EbbException error) throws Exception {
        settings.refuse(message, error);
    }

    @Override
    public void close() {
        progress.close();
    }
}
