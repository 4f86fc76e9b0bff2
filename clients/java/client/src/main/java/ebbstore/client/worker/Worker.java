package ebbstore.client.worker;

import ebbstore.client.EbbClient;
import ebbstore.client.EbbException;
import ebbstore.client.transport.Threads;
import ebbstore.v1.Drain;
import io.grpc.Status;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

/**
 * Runs a job on one store, once. While the server is away it waits, then claims again and replays. The methods that run
 * it block. They throw a {@link HandlerException}, an {@link EbbException} such as {@code FENCED}, or what a source, sink
 * or hook threw, inside a {@link CompletionException} if that is checked. An interrupt abandons the run.
 */
public final class Worker<O> {
    private static final Set<String> SETBACKS =
            Set.of("INTERNAL", "DEADLINE_EXCEEDED", "TRANSACTION_TIMEOUT", "LIMIT_REACHED", "DISK_FULL");
    private static final int MAX_SETBACKS = 8;
    private static final long FIRST_PAUSE_MS = 50;
    private static final long LONGEST_PAUSE_MS = 2000;
    /** How long a run that is over waits for its sources and its publisher to close and, if it failed, for the hooks of its last commits. */
    private static final long GRACE_MS = 1000;

    private final WorkerBuilder<O> settings;
    private final Callbacks callbacks = new Callbacks();
    /** One for each input and one for the publisher, so that none of them runs twice at once. */
    private final Map<String, ExecutorService> threads = new HashMap<>();

    private final AtomicBoolean hasStarted = new AtomicBoolean();
    private final CompletableFuture<Void> stopping = new CompletableFuture<>();
    private final CompletableFuture<Void> finished = new CompletableFuture<>();

    Worker(WorkerBuilder<O> settings) {
        this.settings = settings;
    }

    public static <O> WorkerBuilder<O> newBuilder(EbbClient client, String store, Job<O> job) {
        return new WorkerBuilder<>(client, store, job);
    }

    /** Claims the store, and works until the sources end. Timers and state stay. */
    public void run() throws InterruptedException {
        work(job -> {});
    }

    /** Runs, and then moves the watermark to the present, so that pending events fire. Earlier records are then late. */
    public void drain() throws InterruptedException {
        work(job -> job.setDrain(Drain.getDefaultInstance()));
    }

    public void drainTo(long timeMs) throws InterruptedException {
        work(job -> job.setDrain(Drain.newBuilder().setToMs(timeMs)));
    }

    /** Drains past every pending event, also those dated after the present. */
    public void drainAll() throws InterruptedException {
        work(job -> job.setDrain(Drain.newBuilder().setAll(true)));
    }

    /** Commits and lets go of the store. The future ends as the run does, so a handler, sink or hook must not join it. */
    public CompletableFuture<Void> stop() {
        stopping.complete(null);
        return hasStarted.get() ? finished.copy() : stopping.copy();
    }

    /** Rolls back to the last commit, and makes the run return at once. */
    public void abandon() {
        callbacks.halted.complete(null);
    }

    private void work(Consumer<ebbstore.v1.Job.Builder> mode) throws InterruptedException {
        if (hasStarted.getAndSet(true)) {
            throw new IllegalStateException("A worker runs once. Build another.");
        }
        mode.accept(settings.message);
        try {
            claimUntilOver();
            callbacks.awaitAny(callbacks.submit(() -> {}), callbacks.halted);
            linger(tasksEnded());
            finished.complete(null);
        } catch (RuntimeException | Error | InterruptedException error) {
            if (!(error instanceof InterruptedException)) {
                linger(CompletableFuture.allOf(tasksEnded(), callbacks.submit(() -> {})));
            }
            finished.completeExceptionally(error);
            throw error;
        } finally {
            callbacks.close();
            threads.values().forEach(ExecutorService::shutdownNow);
        }
    }

    private void claimUntilOver() throws InterruptedException {
        boolean isResuming = false;
        int setbacks = 0;
        long pauseMs = FIRST_PAUSE_MS;
        while (!stopping.isDone() && !callbacks.halted.isDone()) {
            Session<O> session = new Session<>(settings, callbacks);
            EbbException error = runSession(session, isResuming).orElse(null);
            if (error == null) {
                return;
            }
            boolean wasClaimed = session.claimed.isDone();
            isResuming |= wasClaimed;
            if (error instanceof SinkUnavailableException
                    ? session.publishing.hasPublished
                    : session.hasMovedPosition) {
                setbacks = 0;
                pauseMs = FIRST_PAUSE_MS;
            }
            if (!error.reason().equals("REPLAY")) {
                boolean isOutage = error.code() == Status.Code.UNAVAILABLE || error.code() == Status.Code.CANCELLED;
                boolean mayPass = SETBACKS.contains(error.reason()) ? ++setbacks <= MAX_SETBACKS : isOutage;
                if (!mayPass || (stopping.isDone() && wasClaimed)) {
                    throw error;
                }
                callbacks.submit(() -> settings.onRetry.accept(error));
                callbacks.awaitAny(stopping, after(pauseMs));
                pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS);
            }
        }
    }

    /** Returns the error that ended the stream, if there was one. */
    private Optional<EbbException> runSession(Session<O> session, boolean isResuming) throws InterruptedException {
        List<Future<?>> tasks = new ArrayList<>();
        try {
            session.open(settings.claim(isResuming));
            CompletableFuture<Void> ready =
                    session.claimed.thenCompose(claim -> callbacks.submit(() -> settings.onClaim.accept(claim)));
            if (isReached(session, ready) && isReached(session, openSink(session, tasks))) {
                session.requests.send(request -> request.setStart(true).setMarker(session.publishing.marker.join()));
                settings.sources.forEach(
                        (input, supply) -> tasks.add(start("source-" + input, session, () -> read(session, supply))));
                if (session.await(stopping)) {
                    session.requests.send(request -> request.setStop(true));
                    session.await(session.ended);
                }
            }
            return session.isOver() ? CurrentCall.join(session.ended) : Optional.empty();
        } finally {
            session.close();
            tasks.forEach(task -> task.cancel(true));
        }
    }

    /** Waits for a step before the start, which a stop need not wait for. */
    private boolean isReached(Session<O> session, CompletableFuture<?> step) throws InterruptedException {
        return session.await(CompletableFuture.anyOf(step, stopping)) && !stopping.isDone();
    }

    private CompletableFuture<String> openSink(Session<O> session, List<Future<?>> tasks) {
        if (settings.sinks.get(Delivery.MAIN) instanceof TransactionalSink<?> sink) {
            tasks.add(start("publisher", session, () -> {
                try {
                    session.publishing.run(sink, settings.store);
                } catch (SinkUnavailableException error) {
                    session.ended.complete(Optional.of(error));
                }
            }));
        } else {
            session.publishing.marker.complete("");
        }
        return session.publishing.marker;
    }

    private <R> void read(Session<O> session, WorkerBuilder.Supply<R, O> supply) throws Exception {
        session.feedOf(supply.route()).read(supply.source());
    }

    /** What the task throws ends the run, unless its session is over. */
    private Future<?> start(String thread, Session<O> session, Callbacks.Action task) {
        return threads.computeIfAbsent(
                        thread, name -> Executors.newSingleThreadExecutor(Threads.named("ebbstore-" + name)))
                .submit(() -> {
                    try {
                        task.run();
                    } catch (Throwable error) {
                        if (!session.isOver()) {
                            callbacks.halted.completeExceptionally(error);
                        }
                    }
                });
    }

    /** Completes once the tasks that were started so far have returned. */
    private CompletableFuture<Void> tasksEnded() {
        return CompletableFuture.allOf(threads.values().stream()
                .map(thread -> CompletableFuture.runAsync(() -> {}, thread))
                .toArray(CompletableFuture<?>[]::new));
    }

    private void linger(CompletableFuture<?> cleanUp) {
        CompletableFuture.anyOf(cleanUp, callbacks.halted, after(GRACE_MS))
                .exceptionally(error -> null)
                .join();
    }

    private static CompletableFuture<Void> after(long delayMs) {
        return new CompletableFuture<Void>().completeOnTimeout(null, delayMs, TimeUnit.MILLISECONDS);
    }
}
