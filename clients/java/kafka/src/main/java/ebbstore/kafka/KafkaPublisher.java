package ebbstore.kafka;

import ebbstore.client.EbbException;
import ebbstore.client.worker.OutboxMessage;
import ebbstore.client.worker.SinkUnavailableException;
import ebbstore.client.worker.TransactionalSink;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.ApplicationRecoverableException;
import org.apache.kafka.common.errors.InvalidTxnStateException;
import org.apache.kafka.common.errors.OutOfOrderSequenceException;
import org.apache.kafka.common.errors.TransactionAbortableException;

/** Publishes for one claim of a store. Outputs and their marker go in one transaction. */
final class KafkaPublisher implements TransactionalSink.Publisher {
    /** A new producer gets past these. They include being fenced, as the store decides who may go on. */
    private static final List<Class<?>> PASSING = List.of(
            ApplicationRecoverableException.class,
            InvalidTxnStateException.class,
            OutOfOrderSequenceException.class,
            TransactionAbortableException.class,
            MessageProducer.OversizedBatchException.class);

    private final KafkaSinkBuilder<?> settings;
    private final MessageProducer producer;
    private final ProgressTopic progress;
    private final String id;
    private final Optional<String> marker;

    KafkaPublisher(
            KafkaSinkBuilder<?> settings,
            MessageProducer producer,
            ProgressTopic progress,
            String id,
            Optional<String> marker) {
        this.settings = settings;
        this.producer = producer;
        this.progress = progress;
        this.id = id;
        this.marker = marker;
    }

    static EbbException failureOf(String job, KafkaException error) {
        EbbException failure = Failures.failedTo(job, error);
        boolean mayPass =
                Failures.mayPass(error) || PASSING.stream().anyMatch(type -> Failures.isCausedBy(error, type));
        return mayPass ? new SinkUnavailableException(failure.getMessage(), error) : failure;
    }

    @Override
    public Optional<String> marker() {
        return marker;
    }

    @Override
    public void publish(List<OutboxMessage> messages, String next) throws Exception {
        List<OutboxMessage> rest = messages;
        for (var refusals = attempt(rest, next); !refusals.isEmpty(); refusals = attempt(rest, next)) {
            for (MessageProducer.Refusal refusal : refusals) {
                settings.refuse(refusal.message(), refusal.cause());
            }
            rest = without(rest, refusals);
        }
    }

    @Override
    public void close() {
        producer.close();
    }

    /** Commits, unless it returns refusals. */
    private List<MessageProducer.Refusal> attempt(List<OutboxMessage> messages, String next)
            throws InterruptedException {
        try {
            producer.kafka.beginTransaction();
            // If it fails, so does the commit.
            producer.kafka.send(progress.recordOf(id, next));
            List<MessageProducer.Refusal> refusals = new ArrayList<>(producer.send(messages));
            if (refusals.isEmpty()) {
                producer.kafka.commitTransaction();
            } else {
                producer.kafka.abortTransaction();
                refusals.addAll(probe(without(messages, refusals)));
            }
            return refusals;
        } catch (KafkaException error) {
            throw failureOf("publish as \"" + id + "\"", error);
        }
    }

    /** Tries the largest messages alone until one is taken, so that not every refusal costs a whole publication. */
    private List<MessageProducer.Refusal> probe(List<OutboxMessage> messages) throws InterruptedException {
        List<MessageProducer.Refusal> refusals = new ArrayList<>();
        for (OutboxMessage message : messages.stream()
                .sorted(Comparator.comparingLong(MessageProducer::sizeOf).reversed())
                .toList()) {
            producer.kafka.beginTransaction();
            boolean isRefused = refusals.addAll(producer.send(List.of(message)));
            producer.kafka.abortTransaction();
            if (!isRefused) {
                break;
            }
        }
        return refusals;
    }

    private static List<OutboxMessage> without(List<OutboxMessage> messages, List<MessageProducer.Refusal> refusals) {
        Set<OutboxMessage> refused = Collections.newSetFromMap(new IdentityHashMap<>());
        refusals.forEach(refusal -> refused.add(refusal.message()));
        return messages.stream().filter(message -> !refused.contains(message)).toList();
    }
}
