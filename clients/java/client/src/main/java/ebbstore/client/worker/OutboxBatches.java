package ebbstore.client.worker;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import ebbstore.client.Internals;
import ebbstore.client.transport.Errors;
import ebbstore.v1.OutboxBatch;
import ebbstore.v1.OutboxHeader;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Turns outputs into the batches of a store's outbox, and those into messages. */
final class OutboxBatches {
    private static final int BATCH_BYTES = 1 << 20;
    private static final int MESSAGE_BYTES = 3_000_000;

    private OutboxBatches() {}

    static <O> void write(TransactionalSink<O> sink, List<Output<O>> outputs, Consumer<ByteString> store)
            throws Exception {
        OutboxBatch.Builder batch = OutboxBatch.newBuilder();
        int batchBytes = 0;
        for (Output<O> output : outputs) {
            OutboxMessage message = sink.encode(output);
            ebbstore.v1.OutboxMessage stored = storedFormOf(message);
            int sizeBytes = stored.getSerializedSize();
            if (sizeBytes > MESSAGE_BYTES) {
                sink.onUndeliverable(message, Errors.tooLarge("output " + message.id(), sizeBytes, MESSAGE_BYTES));
                continue;
            }
            if (batchBytes > 0 && batchBytes + sizeBytes > BATCH_BYTES) {
                store.accept(batch.build().toByteString());
                batch.clear();
                batchBytes = 0;
            }
            batch.addMessages(stored);
            batchBytes += sizeBytes;
        }
        if (batch.getMessagesCount() > 0) {
            store.accept(batch.build().toByteString());
        }
    }

    static List<OutboxMessage> read(List<ByteString> batches) throws InvalidProtocolBufferException {
        List<OutboxMessage> messages = new ArrayList<>();
        for (ByteString batch : batches) {
            OutboxBatch.parseFrom(batch).getMessagesList().forEach(stored -> messages.add(messageOf(stored)));
        }
        return messages;
    }

    private static ebbstore.v1.OutboxMessage storedFormOf(OutboxMessage message) {
        var stored = ebbstore.v1.OutboxMessage.newBuilder().setId(message.id()).setDestination(message.destination());
        if (message.key() != null) {
            stored.setKey(ByteString.copyFrom(message.key()));
        }
        if (message.value() != null) {
            stored.setValue(ByteString.copyFrom(message.value()));
        }
        message.timeMs().ifPresent(stored::setTimeMs);
        for (OutboxMessage.Header header : message.headers()) {
            OutboxHeader.Builder storedHeader = OutboxHeader.newBuilder().setName(header.name());
            if (header.value() != null) {
                storedHeader.setValue(ByteString.copyFrom(header.value()));
            }
            stored.addHeaders(storedHeader);
        }
        return stored.build();
    }

    private static OutboxMessage messageOf(ebbstore.v1.OutboxMessage stored) {
        return new OutboxMessage(
                stored.getId(),
                stored.getDestination(),
                stored.hasKey() ? stored.getKey().toByteArray() : null,
                stored.hasValue() ? stored.getValue().toByteArray() : null,
                Internals.optional(stored.hasTimeMs(), stored.getTimeMs()),
                stored.getHeadersCount() == 0
                        ? List.of()
                        : stored.getHeadersList().stream()
                                .map(OutboxBatches::headerOf)
                                .toList());
    }

    private static OutboxMessage.Header headerOf(OutboxHeader stored) {
        return new OutboxMessage.Header(
                stored.getName(), stored.hasValue() ? stored.getValue().toByteArray() : null);
    }
}
