package ebbstore.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import ebbstore.client.worker.OutboxMessage;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Kafka's producer, for one thread at a time. It throws Kafka's own errors, and is of no use after one. */
final class MessageProducer implements AutoCloseable {
    private static final long WATCH_EVERY_MS = 50;
    /** With compression, a batch can have to be split now and then. */
    private static final int MAX_FRUITLESS_SPLITS = 10;

    /** A message that is too large for the producer or for its topic. */
    record Refusal(OutboxMessage message, RecordTooLargeException cause) {}

    /** A topic takes less than {@code batch.size}. The next producer makes smaller batches. */
    static final class OversizedBatchException extends KafkaException {
        private static final long serialVersionUID = 1;

        OversizedBatchException(int batchBytes) {
            super("A topic refuses batches of " + batchBytes
                    + " bytes. Smaller ones follow: set batch.size to avoid this.");
        }
    }

    final KafkaProducer<byte[], byte[]> kafka;

    private final String defaultTopic;
    private final boolean isTransactional;
    private final AtomicInteger nextBatchBytes;
    private final int batchBytes;
    private final Metric splits;

    /** All producers of a sink share the size of their batches. */
    MessageProducer(Map<String, Object> settings, String defaultTopic, AtomicInteger nextBatchBytes) {
        this.defaultTopic = defaultTopic;
        this.nextBatchBytes = nextBatchBytes;
        isTransactional = settings.containsKey("transactional.id");
        batchBytes = nextBatchBytes.get();
        Map<String, Object> own = Settings.copyOf(settings);
        own.put("batch.size", batchBytes);
        kafka = new KafkaProducer<>(own, new ByteArraySerializer(), new ByteArraySerializer());
        splits = kafka.metrics().values().stream()
                .filter(metric -> metric.metricName().name().equals("batch-split-total"))
                .findAny()
                .orElseThrow();
    }

    /** Of its key, its value and its headers' values. */
    static long sizeOf(OutboxMessage message) {
        return Stream.concat(
                        Stream.of(message.key(), message.value()),
                        message.headers().stream().map(OutboxMessage.Header::value))
                .mapToLong(bytes -> bytes == null ? 0 : bytes.length)
                .sum();
    }

    /**
     * Returns once the brokers have all messages but the refused ones. A refusal spoils a transaction, so there it
     * returns with the first.
     */
    List<Refusal> send(List<OutboxMessage> messages) throws InterruptedException {
        Answers answers = new Answers(messages.size());
        try {
            for (int index = 0; index < messages.size() && !answers.isSpoiled; index++) {
                OutboxMessage message = messages.get(index);
                kafka.send(recordOf(message), (metadata, error) -> answers.take(message, error));
            }
        } catch (KafkaException error) {
            // The cause of a spoiled transaction is among the answers.
            if (!answers.isSpoiled) {
                throw error;
            }
        }
        return answers.await();
    }

    @Override
    public void close() {
        Interrupts.deferDuring(() -> kafka.close(Duration.ZERO));
    }

    private ProducerRecord<byte[], byte[]> recordOf(OutboxMessage message) {
        String topic = message.destination().isEmpty() ? defaultTopic : message.destination();
        Long timeMs = message.timeMs().isPresent() ? message.timeMs().getAsLong() : null;
        var record = new ProducerRecord<>(topic, null, timeMs, message.key(), message.value());
        for (OutboxMessage.Header header : message.headers()) {
            record.headers().add(header.name(), header.value());
        }
        record.headers().add(KafkaSink.ID_HEADER, message.id().getBytes(UTF_8));
        return record;
    }

    private double splitCount() {
        return ((Number) splits.metricValue()).doubleValue();
    }

    /** What has become of the messages of one call. */
    private final class Answers {
        /** Later answers mean nothing: a spoiled transaction gives its error to innocent messages too. */
        volatile boolean isSpoiled;

        private final List<Refusal> refusals = new ArrayList<>();
        private int missing;
        private KafkaException failure;

        Answers(int count) {
            missing = count;
        }

        synchronized void take(OutboxMessage message, Exception error) {
            if (isSpoiled) {
                return;
            }
            if (error instanceof RecordTooLargeException tooLarge) {
                refusals.add(new Refusal(message, tooLarge));
                isSpoiled = isTransactional;
            } else if (error != null) {
                failure = error instanceof KafkaException known ? known : new KafkaException(error);
                isSpoiled = true;
            }
            if (--missing == 0 || isSpoiled) {
                notifyAll();
            }
        }

        /** Kafka's client splits a refused batch by {@code batch.size}, and so can send the same one for ever. */
        synchronized List<Refusal> await() throws InterruptedException {
            double splitsBefore = splitCount();
            while (missing > 0 && !isSpoiled) {
                int missingBefore = missing;
                wait(WATCH_EVERY_MS);
                if (missing < missingBefore) {
                    splitsBefore = splitCount();
                } else if (splitCount() - splitsBefore > MAX_FRUITLESS_SPLITS) {
                    nextBatchBytes.accumulateAndGet(batchBytes / 4, Math::min);
                    throw new OversizedBatchException(batchBytes);
                }
            }
            if (failure != null) {
                throw failure;
            }
            return refusals;
        }
    }
}
