package ebbstore.client.worker;

import ebbstore.client.EbbException;
import java.util.List;
import java.util.Optional;

/**
 * Gets each output exactly once and in order. Outputs commit to the store's outbox, and are published from there. After
 * a {@link SinkUnavailableException} from {@link #open} or a publisher, the worker claims again. Any other error ends
 * the run.
 */
public interface TransactionalSink<O> extends Sink<O> {
    /** Publishes for one claim of a store, on a thread of its own. It must give up when that thread is interrupted. */
    interface Publisher {
        /** The last marker that any publisher of this store has stored. */
        Optional<String> marker();

        /** Stores the messages and the marker, all or nothing. */
        void publish(List<OutboxMessage> messages, String marker) throws Exception;

        default void close() throws Exception {}
    }

    OutboxMessage encode(Output<O> output) throws Exception;

    /** Must fence all earlier publishers of the store, and only then read its marker. It runs on the publisher's thread. */
    Publisher open(String store) throws Exception;

    /** Gets a message that is too large for the outbox. If it returns, the job goes on without that message. */
    default void onUndeliverable(OutboxMessage message, EbbException error) throws Exception {
        throw new EbbException(
                error.code(),
                error.reason(),
                error.getMessage() + " To go on without it, give the sink an onUndeliverable hook.",
                error.metadata(),
                false,
                error.getCause());
    }

    /** A worker never calls it. */
    @Override
    default void write(List<Output<O>> outputs) {
        throw new UnsupportedOperationException("A transactional sink takes outputs only as a worker's main sink.");
    }
}
