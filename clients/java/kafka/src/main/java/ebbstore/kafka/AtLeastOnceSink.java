package ebbstore.kafka;

import ebbstore.client.worker.OutboxMessage;
import ebbstore.client.worker.Output;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.common.KafkaException;

/** Waits for all replicas in sync before the store commits. Each write has a producer to itself, so it fails alone. */
final class AtLeastOnceSink<O> implements KafkaSink<O> {
    private final KafkaSinkBuilder<O> settings;
    private final Map<String, Object> kafka;
    private final AtomicInteger batchBytes;
    private final Deque<MessageProducer> idle = new ConcurrentLinkedDeque<>();

    AtLeastOnceSink(KafkaSinkBuilder<O> settings) {
        this.settings = settings;
        kafka = Settings.copyOf(settings.kafka);
        // The wait for a broker at the first output is as long as at any other.
        kafka.putIfAbsent("max.block.ms", kafka.get("delivery.timeout.ms").toString());
        batchBytes = Settings.batchBytesIn(kafka);
    }

    @Override
    public void write(List<Output<O>> outputs) throws Exception {
        List<OutboxMessage> messages = new ArrayList<>(outputs.size());
        for (Output<O> output : outputs) {
            messages.add(settings.encoder.encode(output));
        }
        for (MessageProducer.Refusal refusal : send(messages)) {
            settings.refuse(refusal.message(), refusal.cause());
        }
    }

    @Override
    public void close() {
        for (MessageProducer producer = idle.poll(); producer != null; producer = idle.poll()) {
            producer.close();
        }
    }

    private List<MessageProducer.Refusal> send(List<OutboxMessage> messages) throws InterruptedException {
        while (true) {
            try {
                return sendOnce(messages);
            } catch (MessageProducer.OversizedBatchException again) {
                // The idle producers' batches are too large as well.
                close();
            } catch (KafkaException error) {
                throw Failures.failedTo("write to Kafka", error);
            }
        }
    }

    private List<MessageProducer.Refusal> sendOnce(List<OutboxMessage> messages) throws InterruptedException {
        MessageProducer producer = idle.poll();
        if (producer == null) {
            producer = new MessageProducer(kafka, settings.topic, batchBytes);
        }
        try {
            List<MessageProducer.Refusal> refusals = producer.send(messages);
            idle.push(producer);
            return refusals;
        } catch (RuntimeException | InterruptedException error) {
            producer.close();
            throw error;
        }
    }
}
