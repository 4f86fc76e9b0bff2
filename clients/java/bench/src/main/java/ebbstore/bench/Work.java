package ebbstore.bench;

import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;

/** What every turn does: each event reads the value of a uniformly chosen key, and writes a new one. */
record Work(int keys, Duration duration) {
    static final Duration TTL = Duration.ofHours(1);

    private static final int IN_FLIGHT = 1024;
    private static final int VALUE_BYTES = 100;
    /** Long enough for the JIT compiler, which shares the cores with the server. */
    private static final Duration WARM_UP = Duration.ofSeconds(5);

    interface BlockingEvent {
        void handle(String key) throws Exception;
    }

    private interface Spell {
        long eventsUntil(long endNanos) throws Exception;
    }

    static String keyAt(int index) {
        return "user-" + index;
    }

    static byte[] nextValue() {
        byte[] value = new byte[VALUE_BYTES];
        ThreadLocalRandom.current().nextBytes(value);
        return value;
    }

    static void checkFound(boolean isFound, String key) {
        if (!isFound) {
            throw new IllegalStateException(key + " is missing");
        }
    }

    /** Keeps many events under way, and gives their rate. */
    long concurrently(Function<String, CompletionStage<?>> event) throws Exception {
        return measure(endNanos -> {
            LongAdder count = new LongAdder();
            CompletableFuture<?>[] lanes = new CompletableFuture<?>[IN_FLIGHT];
            Arrays.setAll(lanes, index -> new CompletableFuture<Void>());
            Arrays.stream(lanes).forEach(lane -> follow(lane, event, count, endNanos));
            CompletableFuture.allOf(lanes).join();
            return count.sum();
        });
    }

    /** Handles one event at a time, and gives their rate. */
    long inSequence(BlockingEvent event) throws Exception {
        return measure(endNanos -> {
            long count = 0;
            for (; System.nanoTime() - endNanos < 0; count++) {
                event.handle(nextKey());
            }
            return count;
        });
    }

    private void follow(
            CompletableFuture<?> lane, Function<String, CompletionStage<?>> event, LongAdder count, long endNanos) {
        if (System.nanoTime() - endNanos >= 0) {
            lane.complete(null);
            return;
        }
        event.apply(nextKey()).whenComplete((result, error) -> {
            if (error == null) {
                count.increment();
                follow(lane, event, count, endNanos);
            } else {
                lane.completeExceptionally(error);
            }
        });
    }

    private long measure(Spell spell) throws Exception {
        spell.eventsUntil(System.nanoTime() + WARM_UP.toNanos());
        long startNanos = System.nanoTime();
        long events = spell.eventsUntil(startNanos + duration.toNanos());
        return Math.round(events * 1e9 / (System.nanoTime() - startNanos));
    }

    private String nextKey() {
        return keyAt(ThreadLocalRandom.current().nextInt(keys));
    }
}
