package ebbstore.client.worker;

import ebbstore.client.transport.Threads;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;

/**
 * Runs chains on as few threads as keep them moving. While handlers are quick, one thread runs them all in turn. Others
 * take over when a handler waits for the server. A ticker doubles the threads while handlers are slow and chains wait.
 */
final class HandlerPool {
    private static final long TICK_MS = 2;
    /** A thread that makes fewer reports in a tick, 100 µs a call, counts as blocked. */
    private static final int QUICK_REPORTS_PER_TICK = 20;
    /** At this rate the processors are likely to be the limit, and more threads would only compete for them. */
    private static final int ENOUGH_REPORTS_PER_TICK = 200;

    private final ExecutorService executor = Executors.newCachedThreadPool(Threads.named("ebbstore-handler"));
    private final Deque<Runnable> queue = new ArrayDeque<>();
    private final Requests requests;
    private final int maxThreads;
    private int threads;
    /** The threads that are not waiting for the server. When the last of them stops, the requests are flushed. */
    private int running;
    /** The threads that have yet to get a processor. While there are any, the others may be starved and not blocked. */
    private int starting;

    private ScheduledFuture<?> ticker;
    private long reportsAtLastTick;
    private boolean hasBacklogSinceLastTick;

    HandlerPool(Requests requests, int maxThreads) {
        this.requests = requests;
        this.maxThreads = maxThreads;
    }

    synchronized void submit(List<? extends Runnable> chains) {
        queue.addAll(chains);
        addThreads(running == 0 ? 1 : 0);
        if (ticker == null) {
            ticker = Threads.TIMER.scheduleWithFixedDelay(this::tick, TICK_MS, TICK_MS, TimeUnit.MILLISECONDS);
        }
    }

    /** This thread is about to wait for the server. */
    void onWaiting() {
        synchronized (this) {
            running--;
            // The next chains are likely to wait too. With one successor each, their threads would start one by one.
            addThreads(2);
            if (running > 0) {
                return;
            }
        }
        requests.flush();
    }

    /** This many threads are about to get their answers. */
    synchronized void onAnswered(int count) {
        running += count;
    }

    /** Interrupts the handlers, and does not wait for them. */
    synchronized void close() {
        queue.clear();
        executor.shutdownNow();
    }

    private void addThreads(int wanted) {
        for (int count = Math.min(wanted, queue.size());
                count > 0 && threads < maxThreads && !executor.isShutdown();
                count--) {
            executor.execute(this::work);
            threads++;
            running++;
            starting++;
        }
    }

    private void work() {
        synchronized (this) {
            starting--;
        }
        for (Runnable chain = next(); chain != null; chain = next()) {
            chain.run();
        }
    }

    private Runnable next() {
        synchronized (this) {
            if (!queue.isEmpty()) {
                return queue.remove();
            }
            hasBacklogSinceLastTick = false;
            threads--;
            if (--running > 0) {
                return null;
            }
        }
        requests.flush();
        return null;
    }

    private void tick() {
        long reports = requests.flushOverdue();
        synchronized (this) {
            long progress = reports - reportsAtLastTick;
            boolean isSlow = progress < Math.min((long) running * QUICK_REPORTS_PER_TICK, ENOUGH_REPORTS_PER_TICK);
            if (hasBacklogSinceLastTick && isSlow && starting == 0) {
                addThreads(running);
            }
            reportsAtLastTick = reports;
            hasBacklogSinceLastTick = !queue.isEmpty();
            if (executor.isShutdown() || (threads == 0 && progress == 0)) {
                ticker.cancel(false);
                ticker = null;
            }
        }
    }
}
