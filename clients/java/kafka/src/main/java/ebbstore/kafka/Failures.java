package ebbstore.kafka;

import ebbstore.client.EbbException;
import io.grpc.Status;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.RetriableException;

/** Gives this module's errors their reasons, and waits out those that may pass. */
final class Failures {
    private static final long RETRY_PAUSE_MS = 250;

    interface Attempt<T> {
        T run() throws InterruptedException;
    }

    private Failures() {}

    static EbbException positionLost(String message, Throwable cause) {
        return refusal("POSITION_LOST", message, cause);
    }

    static EbbException partitionsChanged(String message) {
        return refusal("PARTITIONS_CHANGED", message, null);
    }

    static EbbException topicUnsuitable(String message) {
        return refusal("TOPIC_UNSUITABLE", message, null);
    }

    /** Kafka's messages often make sense only with the name of their class. */
    static EbbException failedTo(String job, Throwable cause) {
        return new EbbException(
                Status.Code.UNKNOWN, "KAFKA_FAILED", "Could not " + job + ": " + cause, Map.of(), false, cause);
    }

    static boolean isCausedBy(Throwable error, Class<?> type) {
        return Stream.iterate(error, Objects::nonNull, Throwable::getCause).anyMatch(type::isInstance);
    }

    /** A broker is away, and may come back. */
    static boolean mayPass(Throwable error) {
        return isCausedBy(error, RetriableException.class);
    }

    static <T> T patiently(String job, Consumer<? super EbbException> warn, Attempt<T> attempt)
            throws InterruptedException {
        while (true) {
            try {
                return attempt.run();
            } catch (KafkaException error) {
                if (!mayPass(error)) {
                    throw error;
                }
                warn.accept(failedTo(job, error));
            }
            Thread.sleep(RETRY_PAUSE_MS);
        }
    }

    private static EbbException refusal(String reason, String message, Throwable cause) {
        return new EbbException(Status.Code.FAILED_PRECONDITION, reason, message, Map.of(), false, cause);
    }
}
