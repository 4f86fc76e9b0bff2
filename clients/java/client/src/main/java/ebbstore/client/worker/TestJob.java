package ebbstore.client.worker;

import ebbstore.client.EbbClient;
import ebbstore.client.EbbException;
import ebbstore.client.Internals;
import ebbstore.client.StateDeclaration;
import ebbstore.client.Store;
import ebbstore.client.transport.Errors;
import ebbstore.v1.Manual;
import ebbstore.v1.RunRequest;
import ebbstore.v1.Step;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Runs a job by hand, on a real server, in a new store with a manual clock. Each step commits, and returns its main
 * outputs. If a handler throws, the step is rolled back and throws a {@link HandlerException}, and the test can go on.
 */
public final class TestJob<O> implements AutoCloseable {
    private final WorkerBuilder<O> settings;
    private final Callbacks callbacks = new Callbacks();
    private final Map<String, List<Object>> outputs = new ConcurrentHashMap<>();
    private final Store store;
    private Session<O> session;
    private long nextOffset;
    private volatile long clockMs;

    private TestJob(EbbClient client, Job<O> job, boolean holdsWatermark) throws InterruptedException {
        settings = new WorkerBuilder<>(client, "test-" + UUID.randomUUID(), job);
        settings.message.setManual(Manual.newBuilder().setHoldWatermark(holdsWatermark));
        settings.clock = () -> clockMs;
        settings.missingSink = name -> written -> written.forEach(output ->
                outputs.computeIfAbsent(name, absent -> new ArrayList<>()).add(output.value()));
        claim();
        store = CurrentCall.join(client.open(settings.store, job.states.toArray(StateDeclaration<?, ?>[]::new)));
    }

    public static <O> TestJob<O> start(EbbClient client, Job<O> job) throws InterruptedException {
        return new TestJob<>(client, job, false);
    }

    /** Records do not move this test's watermark. Only {@link #advanceWatermark} does. */
    public static <O> TestJob<O> startHoldingWatermark(EbbClient client, Job<O> job) throws InterruptedException {
        return new TestJob<>(client, job, true);
    }

    public <R> List<O> send(Input<R, ?> input, R record) throws InterruptedException {
        Job.Route<R, ?, O> route = settings.job.routeOf(input);
        List<SourceRecord<R>> batch = List.of(new SourceRecord<>(nextOffset++, record));
        return step(Step.newBuilder(), () -> session.feedOf(route).sendBatch(batch.iterator()));
    }

    public List<O> advanceWatermark(long timeMs) throws InterruptedException {
        return step(Step.newBuilder().setWatermarkMs(timeMs), () -> {});
    }

    /** Moves processing time, which starts at 0. */
    public List<O> advanceClock(Duration by) throws InterruptedException {
        clockMs += Internals.wholeMs("time to advance by", by);
        return step(Step.newBuilder().setClockMs(clockMs), () -> {});
    }

    /** What the last step emitted to the side output. */
    public <X> List<X> sideOutput(OutputTag<X> tag) {
        return outputsOf(tag.name());
    }

    /** For reading the committed state. */
    public Store store() {
        return store;
    }

    /** Drops the store. */
    @Override
    public void close() {
        session.requests.send(request -> request.setStop(true));
        session.ended.exceptionally(error -> null).join();
        session.close();
        callbacks.close();
        CurrentCall.join(settings.client.admin().dropStore(settings.store));
    }

    private List<O> step(Step.Builder step, Runnable sendRecord) throws InterruptedException {
        outputs.clear();
        while (true) {
            if (session.isOver()) {
                session.close();
                claim();
            }
            sendRecord.run();
            if (session.await(session.step(step.build()))) {
                return outputsOf(Delivery.MAIN);
            }
            if (!endingError().reason().equals("REPLAY")) {
                throw endingError();
            }
        }
    }

    private void claim() throws InterruptedException {
        RunRequest claim = settings.claim(session != null);
        session = new Session<>(settings, callbacks);
        session.open(claim);
        if (!session.await(session.claimed)) {
            throw endingError();
        }

        session.requests.send(request -> request.setStart(true));
    }

    private EbbException endingError() {
        return CurrentCall.join(session.ended).orElseGet(() -> Errors.closed("The test is closed."));
    }

    @SuppressWarnings("unchecked") // Only values of the job's or the tag's type are emitted under its name.
    private <X> List<X> outputsOf(String name) {
        return (List<X>) outputs.getOrDefault(name, List.of());
    }
}
