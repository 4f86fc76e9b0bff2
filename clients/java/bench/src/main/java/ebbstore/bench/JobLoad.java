package ebbstore.bench;

import java.time.Duration;
import java.util.Locale;
import java.util.function.Supplier;

/** The records of a benchmark job, which are the same for every client and for Flink. */
enum JobLoad {
    GET_PUT(1_000_000, 1_000_000, 0),
    DENSE(100_000, 400_000, 20_000),
    SPARSE(1_000, 400_000, 2_000_000),
    TUMBLING(10_000, 400_000, 0),
    HOPPING(10_000, 800_000, 0),
    SESSION(100_000, 400_000, 20_000);

    static final int BATCH_RECORDS = 1024;
    /** The size of a tumbling window, and the slide of a hopping one. */
    static final Duration SLIDE = Duration.ofSeconds(10);

    static final Duration HOPPING_SIZE = Duration.ofSeconds(60);
    private static final long START_MS = 1_600_000_000_000L;

    final int keys;
    final long warmUpRecords;
    /** How long a session outlasts its last record. */
    final long gapMs;

    JobLoad(int keys, long warmUpRecords, long gapMs) {
        this.keys = keys;
        this.warmUpRecords = warmUpRecords;
        this.gapMs = gapMs;
    }

    static JobLoad named(String name) {
        return valueOf(name.toUpperCase(Locale.ROOT).replace('-', '_'));
    }

    long timeMs(long index) {
        return START_MS + (this == SPARSE ? 1000 * index : index / 10);
    }

    /** Gives the key of each record in turn, from the first. */
    Supplier<String> keySequence() {
        return new Supplier<>() {
            private int random = 1;
            private long index;

            @Override
            public String get() {
                random = random * 1664525 + 1013904223;
                long key = JobLoad.this == GET_PUT && index < warmUpRecords
                        ? index
                        : Integer.toUnsignedLong(random) * keys >>> 32;
                index++;
                return "key-" + key;
            }
        };
    }
}
