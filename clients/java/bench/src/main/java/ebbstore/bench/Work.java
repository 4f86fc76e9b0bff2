package ebbstore.bench;

import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.LongStream;

/** What every turn does: in each round, a lane reads the values of some keys and writes new ones. */
record Work(Keys keys, Duration duration) {
    static final Duration TTL = Duration.ofHours(1);
    static final int LANES = 4;

    private static final int KEYS_PER_ROUND = 256;
    private static final int VALUE_BYTES = 100;
    private static final Duration WARM_UP_SPELL = Duration.ofSeconds(2);
    private static final int MIN_WARM_UP_SPELLS = 3;
    private static final int MAX_WARM_UP_SPELLS = 20;
    /** The JIT compiler counts as done when it works for less than this in a spell. */
    private static final long QUIET_COMPILER_MS = 60;

    interface Lane {
        void runRound(List<String> keys) throws Exception;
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

    /** Gives each lane a thread. */
    Turn measure(List<Lane> lanes, String client) throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(lanes.size());
        try {
            warmUp(lanes, threads);
            Duration cpuBefore = cpuTime();
            long startNanos = System.nanoTime();
            long[] roundNanos = runFor(duration, lanes, threads);
            long elapsedNanos = System.nanoTime() - startNanos;
            long cpuNanos = cpuTime().minus(cpuBefore).toNanos();
            double events = (double) roundNanos.length * KEYS_PER_ROUND;
            Arrays.sort(roundNanos);
            return new Turn(
                    Math.round(events * 1e9 / elapsedNanos),
                    roundNanos[roundNanos.length / 2] / 1e6,
                    roundNanos[(int) (roundNanos.length * 0.99)] / 1e6,
                    cpuNanos / 1e3 / events,
                    client);
        } finally {
            threads.shutdown();
        }
    }

    /** Waits for the JIT compiler, which shares the cores with the server and would count as the client's CPU time. */
    private void warmUp(List<Lane> lanes, ExecutorService threads) throws Exception {
        CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
        for (int spell = 1; spell <= MAX_WARM_UP_SPELLS; spell++) {
            long beforeMs = compiler.getTotalCompilationTime();
            runFor(WARM_UP_SPELL, lanes, threads);
            if (spell >= MIN_WARM_UP_SPELLS && compiler.getTotalCompilationTime() - beforeMs < QUIET_COMPILER_MS) {
                return;
            }
        }
    }

    /** Gives how long each round took, in nanoseconds. */
    private long[] runFor(Duration time, List<Lane> lanes, ExecutorService threads) throws Exception {
        long endNanos = System.nanoTime() + time.toNanos();
        List<Callable<long[]>> tasks = new ArrayList<>();
        lanes.forEach(lane -> tasks.add(() -> runUntil(endNanos, lane)));
        LongStream all = LongStream.empty();
        for (Future<long[]> rounds : threads.invokeAll(tasks)) {
            all = LongStream.concat(all, Arrays.stream(rounds.get()));
        }
        return all.toArray();
    }

    private long[] runUntil(long endNanos, Lane lane) throws Exception {
        LongStream.Builder roundNanos = LongStream.builder();
        do {
            List<String> round = keys.next(KEYS_PER_ROUND);
            long startNanos = System.nanoTime();
            lane.runRound(round);
            roundNanos.add(System.nanoTime() - startNanos);
        } while (System.nanoTime() - endNanos < 0);
        return roundNanos.build().toArray();
    }

    static Duration cpuTime() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
    }
}
