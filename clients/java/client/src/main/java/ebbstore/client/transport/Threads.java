package ebbstore.client.transport;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadFactory;

/** The daemon threads that all clients share. */
public final class Threads {
    /** Completes futures, and so runs the caller's code. */
    static final ExecutorService CALLBACKS = Executors.newCachedThreadPool(named("ebbstore-callback"));
    /** Never runs the caller's code, so that a blocked callback cannot stop a timeout. */
    public static final ScheduledExecutorService TIMER =
            Executors.newSingleThreadScheduledExecutor(named("ebbstore-timer"));

    private Threads() {}

    public static ThreadFactory named(String name) {
        return task -> {
            Thread thread = new Thread(task, name);
            thread.setDaemon(true);
            return thread;
        };
    }
}
