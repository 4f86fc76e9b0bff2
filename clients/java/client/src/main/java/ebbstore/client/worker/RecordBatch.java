package ebbstore.client.worker;

import com.google.protobuf.ByteString;
import ebbstore.client.Bytes;
import ebbstore.client.Internals;
import ebbstore.v1.Records;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** Decodes records of one input, and describes them in one message. */
final class RecordBatch<R, T, O> {
    static final int FULL_RECORDS = 1024;
    /** More than the server takes, so it still rejects a key that was cut to this length. */
    private static final int KEY_BYTES = 2048;

    private static final int PAYLOAD_BYTES = 3_000_000;
    /** Far below the limit of a request, which also holds the keys, one more payload and reports. */
    private static final int FULL_BYTES = 4 << 20;

    final Records.Builder message;
    /** A skipped one is null. */
    final List<PendingRecord<T, O>> records = new ArrayList<>();

    private final Job.Route<R, T, O> route;
    private final Input<R, T> input;
    private int payloadBytes;

    RecordBatch(Job.Route<R, T, O> route, Records.Builder message) {
        this.route = route;
        input = route.input();
        this.message = message;
    }

    boolean isFull() {
        return records.size() >= FULL_RECORDS || payloadBytes >= FULL_BYTES;
    }

    void add(SourceRecord<R> source) {
        PendingRecord<T, O> record;
        ByteString payload = ByteString.EMPTY;
        try {
            record = decode(source);
            if (record == null) {
                message.addSkipped(records.size());
            } else if (input.codec != null) {
                payload = Internals.encode(input.codec, record.value());
            }
        } catch (Exception error) {
            record = new PendingRecord<>(route, source, null, null, 0, error);
            message.addUnreadable(records.size());
        }
        message.addOffsets(source.offset());
        if (input.keySelector != null) {
            ByteString key =
                    record == null || record.key() == null ? ByteString.EMPTY : Internals.contentOf(record.key());
            message.addKeys(key.size() > KEY_BYTES ? key.substring(0, KEY_BYTES) : key);
        }
        if (input.timeSelector != null) {
            message.addTimesMs(record == null ? 0 : record.timeMs());
        }
        if (payload.size() > PAYLOAD_BYTES) {
            message.addOversized(records.size()).addPayloads(ByteString.EMPTY);
        } else if (input.codec != null) {
            message.addPayloads(payload);
            payloadBytes += payload.size();
        }
        records.add(record);
    }

    /** Returns null for a skipped record. */
    private PendingRecord<T, O> decode(SourceRecord<R> source) throws Exception {
        T value = input.decoder.decode(source.value());
        if (value == null) {
            return null;
        }
        Bytes key = input.keySelector == null
                ? null
                : Objects.requireNonNull(input.keySelector.apply(value), "The record has no key.");
        long timeMs = input.timeSelector == null ? 0 : input.timeSelector.applyAsLong(value);
        return new PendingRecord<>(route, source, value, key, timeMs, null);
    }
}
