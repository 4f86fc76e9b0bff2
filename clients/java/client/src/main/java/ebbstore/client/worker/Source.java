package ebbstore.client.worker;

import java.util.List;
import java.util.OptionalLong;
import java.util.stream.IntStream;

/** One ordered log that can be read again, such as a partition. What it throws ends the run. */
@FunctionalInterface
public interface Source<R> {
    /** Where a source puts its records. {@code collect} and {@code caughtUp} block until the worker wants more. */
    interface Context<R> {
        void collect(List<SourceRecord<R>> records) throws InterruptedException;

        /** Says that there is nothing more for now, so that other inputs need not wait. It pauses for 5 ms. */
        void caughtUp() throws InterruptedException;

        /** Also says that no record is left below this offset, so the input's position moves there. */
        void caughtUp(long position) throws InterruptedException;

        /** What was stored with the position. */
        SourceLog storedLog();

        /** Holds for the records and positions that follow. An id other than the stored one is {@code POSITION_LOST}. */
        void setLog(SourceLog log);
    }

    /**
     * Reads from the position, which is empty the first time, and returns when the log has ended. It is called after
     * every claim, on a thread of its own. It must give up when that thread is interrupted, since the next call waits.
     */
    void read(OptionalLong position, Context<R> ctx) throws Exception;

    /** Called once the position is on disk. This is not the thread of {@link #read}. */
    default void committed(long position) throws Exception {}

    /** Each record's offset is its index. */
    static <R> Source<R> of(List<? extends R> log) {
        return (position, ctx) -> {
            for (long from = position.orElse(0); from < log.size(); from += RecordBatch.FULL_RECORDS) {
                ctx.collect(IntStream.range((int) from, (int) Math.min(from + RecordBatch.FULL_RECORDS, log.size()))
                        .mapToObj(index -> new SourceRecord<R>(index, log.get(index)))
                        .toList());
            }
        };
    }
}
