package ebbstore.client.worker;

import ebbstore.v1.Records;
import java.util.Iterator;
import java.util.List;
import java.util.OptionalLong;

/** One input, for the length of a claim. It decodes its source's records, and sends as many as the server pulls. */
final class Feed<R, T, O> implements Source.Context<R> {
    private static final long CAUGHT_UP_PAUSE_MS = 5;

    private final Session<O> session;
    private final Job.Route<R, T, O> route;

    private long credit;
    private SourceLog log = SourceLog.UNKNOWN;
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
        for (Iterator<SourceRecord<R>> rest = records.iterator(); rest.hasNext(); ) {
            awaitCredit();
            addCredit(-sendBatch(rest));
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

    @Override
    public SourceLog storedLog() {
        return session.storedLogs.getOrDefault(route.input().name(), SourceLog.UNKNOWN);
    }

    @Override
    public void setLog(SourceLog next) {
        if (!next.equals(log)) {
            log = next;
            lastCaughtUp = null;
        }
    }

    /** Takes records for one message. Returns how many it sent, which leaves out those below the position. */
    int sendBatch(Iterator<SourceRecord<R>> records) {
        long firstOffset = position().orElse(Long.MIN_VALUE);
        RecordBatch<R, T, O> batch = new RecordBatch<>(route, newMessage());
        while (records.hasNext() && !batch.isFull()) {
            SourceRecord<R> record = records.next();
            if (record.offset() >= firstOffset) {
                batch.add(record);
            }
        }
        if (!batch.records.isEmpty()) {
            lastCaughtUp = null;
            session.send(batch.message.build(), batch.records);
        }
        return batch.records.size();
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
        Records.Builder message = Records.newBuilder().setInput(route.index()).setLogId(log.id());
        log.epoch().ifPresent(message::setLogEpoch);
        return message;
    }
}
