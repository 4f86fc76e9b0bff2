package ebbstore.client.worker;

import com.google.protobuf.ByteString;
import ebbstore.client.Bytes;
import ebbstore.client.Internals;
import ebbstore.v1.Records;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;

/** One input, for the length of a claim. It decodes its source's records, and sends as many as the server pulls. */
final class Feed<R, T, O> implements Source.Context<R> {
    static final int BATCH_RECORDS = 1024;
    /** More than the server takes, so it still rejects a key that was cut to this length. */
    private static final int KEY_BYTES = 2048;

    private static final long CAUGHT_UP_PAUSE_MS = 5;

    /** A record that the server has heard of. If it is unreadable, it has an error instead of a value, key and time. */
    record Pending<T, O>(
            Job.Route<?, T, O> route, SourceRecord<?> source, T value, Bytes key, long timeMs, Exception error) {
        OptionalLong time() {
            return Internals.optional(error == null && route.input().timeSelector != null, timeMs);
        }

        void process(Call<O> call) throws Exception {
            route.handler().processElement(value, call, call);
        }

        Rejection rejection(ebbstore.v1.Rejection rejection) {
            String message = error == null ? rejection.getMessage() : Call.messageOf(error);
            return new Rejection(rejection.getReason(), message, route.input().name(), source);
        }
    }

    private final Session<O> session;
    private final Job.Route<R, T, O> route;

    private long credit;
    /** The last message, if it said that the source had caught up. */
    private Records lastCaughtUp;

    Feed(Session<O> session, Job.Route<R, T, O> route) {
        this.session = session;
        this.route = route;
    }

    void read(Source<R> source) throws Exception {
        source.read(position(), this);
        session.send(newMessage().setEnded(true).build(), List.of());
    }

    synchronized void addCredit(long records) {
        credit += records;
        notifyAll();
    }

    @Override
    public void collect(List<SourceRecord<R>> records) throws InterruptedException {
        if (records.isEmpty()) {
            caughtUp();
        }
        for (int from = 0; from < records.size(); from += BATCH_RECORDS) {
            awaitCredit();
            addCredit(-send(records.subList(from, Math.min(from + BATCH_RECORDS, records.size()))));
        }
        awaitCredit();
    }

    @Override
    public void caughtUp() throws InterruptedException {
        pause(lastCaughtUp == null ? newMessage().setCaughtUp(true).build() : lastCaughtUp);
    }

    @Override
    public void caughtUp(long next) throws InterruptedException {
        pause(newMessage().setCaughtUp(true).setPosition(next).build());
    }

    /** Returns how many of the records were sent, which leaves out those below the position. */
    int send(List<SourceRecord<R>> records) {
        long firstOffset = position().orElse(Long.MIN_VALUE);
        Records.Builder message = newMessage();
        List<Pending<T, O>> batch = new ArrayList<>(records.size());
        for (SourceRecord<R> record : records) {
            if (record.offset() >= firstOffset) {
                Pending<T, O> pending = decode(record);
                describe(record.offset(), pending, message);
                batch.add(pending);
            }
        }
        if (!batch.isEmpty()) {
            lastCaughtUp = null;
            session.send(message.build(), batch);
        }
        return batch.size();
    }

    /** Returns null for a skipped record. */
    private Pending<T, O> decode(SourceRecord<R> record) {
        Input<R, T> input = route.input();
        try {
            T value = input.decoder.decode(record.value());
            if (value == null) {
                return null;
            }
            Bytes key = input.keySelector == null
                    ? null
                    : Objects.requireNonNull(input.keySelector.apply(value), "The record has no key.");
            long timeMs = input.timeSelector == null ? 0 : input.timeSelector.applyAsLong(value);
            return new Pending<>(route, record, value, key, timeMs, null);
        } catch (Exception error) {
            return new Pending<>(route, record, null, null, 0, error);
        }
    }

    private void describe(long offset, Pending<T, O> pending, Records.Builder message) {
        if (pending == null) {
            message.addSkipped(message.getOffsetsCount());
        } else if (pending.error() != null) {
            message.addUnreadable(message.getOffsetsCount());
        }
        message.addOffsets(offset);
        if (route.input().keySelector != null) {
            ByteString key =
                    pending == null || pending.key() == null ? ByteString.EMPTY : Internals.contentOf(pending.key());
            message.addKeys(key.size() > KEY_BYTES ? key.substring(0, KEY_BYTES) : key);
        }
        if (route.input().timeSelector != null) {
            message.addTimesMs(pending == null ? 0 : pending.timeMs());
        }
    }

    private void pause(Records caughtUp) throws InterruptedException {
        if (!caughtUp.equals(lastCaughtUp)) {
            lastCaughtUp = caughtUp;
            session.send(caughtUp, List.of());
        }
        Thread.sleep(CAUGHT_UP_PAUSE_MS);
        awaitCredit();
    }

    private synchronized void awaitCredit() throws InterruptedException {
        while (credit <= 0 && !session.isOver()) {
            wait();
        }
        if (session.isOver()) {
            throw new InterruptedException("The worker no longer reads this source.");
        }
    }

    private OptionalLong position() {
        Long stored = session.claimed.join().positions().get(route.input().name());
        return stored == null ? OptionalLong.empty() : OptionalLong.of(stored);
    }

    private Records.Builder newMessage() {
        return Records.newBuilder().setInput(route.index());
    }
}
