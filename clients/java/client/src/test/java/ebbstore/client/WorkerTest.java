package ebbstore.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ebbstore.client.worker.HandlerException;
import ebbstore.client.worker.Job;
import ebbstore.client.worker.OutputTag;
import ebbstore.client.worker.Source;
import ebbstore.client.worker.SourceLog;
import ebbstore.client.worker.SourceRecord;
import ebbstore.client.worker.Worker;
import ebbstore.client.worker.WorkerBuilder;
import io.grpc.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A worker's life: its hooks, its threads, and the ways in which a run ends. */
class WorkerTest extends WithJobs {
    private final List<String> log = new CopyOnWriteArrayList<>(List.of("a 1", "a 2"));
    private final BlockingQueue<Map<String, Long>> commits = new LinkedBlockingQueue<>();
    private final CountDownLatch isHanging = new CountDownLatch(1);
    private final Semaphore endOfTest = new Semaphore(0);

    @AfterEach
    void freeWhatHangs() {
        endOfTest.release(100);
    }

    @Test
    void hooksRunInOrderAndASecondRunResumes() throws Exception {
        List<String> events = new CopyOnWriteArrayList<>();
        Source<String> source = new Source<>() {
            @Override
            public void read(OptionalLong position, Context<String> ctx) throws InterruptedException {
                ctx.collect(List.of(new SourceRecord<>(7, "a 1000")));
                ctx.caughtUp(10);
            }

            @Override
            public void committed(long position) {
                events.add("source " + position);
            }
        };
        for (int run = 0; run < 2; run++) {
            builder(counting())
                    .setSource(clicks, source)
                    .setCommitEvery(Duration.ofSeconds(20))
                    .setSink(outputs ->
                            outputs.forEach(output -> events.add(output.key().orElseThrow() + "=" + output.value()
                                    + " at " + output.timeMs().orElseThrow())))
                    .onClaim(claim -> events.add("claim " + claim.positions()))
                    .onCommit(positions -> events.add("commit " + positions))
                    .build()
                    .run();
        }
        assertThat(events)
                .startsWith("claim {}")
                .containsSubsequence("a=1 at 1000", "source 10", "commit {clicks=10}", "claim {clicks=10}")
                .filteredOn(event -> event.startsWith("a="))
                .hasSize(1);
    }

    @Test
    void aSourceGetsItsLogBackAndAnotherLogLosesThePosition() throws Exception {
        List<SourceLog> stored = new CopyOnWriteArrayList<>();
        Function<SourceLog, Worker<Object>> reading = given -> builder(counting())
                .setSource(clicks, (position, ctx) -> {
                    stored.add(ctx.storedLog());
                    ctx.setLog(given);
                    ctx.collect(List.of(new SourceRecord<>(0, "a 1")));
                })
                .build();
        SourceLog first = new SourceLog("first", OptionalInt.of(0));
        reading.apply(first).run();
        assertThatThrownBy(reading.apply(new SourceLog("second", OptionalInt.empty()))::run)
                .matches(error -> EbbException.hasReason(error, "POSITION_LOST"));
        assertThat(stored).containsExactly(SourceLog.UNKNOWN, first);
    }

    @Test
    void anotherPartitionCountIsRefused() throws Exception {
        IntFunction<Worker<Object>> firstOf = count -> Worker.newBuilder(client, store + "-0", counting())
                .setSource(clicks, Source.of(List.of()))
                .setPartitions(store, count)
                .build();
        firstOf.apply(2).run();
        assertThatThrownBy(firstOf.apply(3)::run).matches(error -> EbbException.hasReason(error, "PARTITIONS_CHANGED"));
    }

    @Test
    void handlersOfDifferentKeysBlockTogetherUpToTheBound() throws Exception {
        int threads = 20;
        CyclicBarrier allBlocked = new CyclicBarrier(threads);
        AtomicInteger inside = new AtomicInteger();
        AtomicInteger most = new AtomicInteger();
        Job<Object> job = jobOf((record, ctx, out) -> {
            most.accumulateAndGet(inside.incrementAndGet(), Math::max);
            allBlocked.await();
            inside.decrementAndGet();
        });
        List<String> records =
                IntStream.range(0, 2 * threads).mapToObj(key -> key + " 1").toList();
        builder(job)
                .setSource(clicks, Source.of(records))
                .setHandlerThreads(threads)
                .build()
                .run();
        assertThat(most).hasValue(threads);
    }

    @Test
    void aBlockedHandlerHoldsUpNoOtherKeysReads() throws Exception {
        CountDownLatch hasRead = new CountDownLatch(1);
        Job<Object> job = jobOf(runtime -> runtime.getReducingState(TOTAL), (total, record, ctx, out) -> {
            if (record.startsWith("slow")) {
                hasRead.await();
            } else if (total.addAndGet(1L) == 2) {
                hasRead.countDown();
            }
        });
        builder(job)
                .setSource(clicks, Source.of(List.of("slow 1", "a 1", "a 2")))
                .build()
                .run();
        assertThat(total()).hasValue(2L);
    }

    @ParameterizedTest
    @ValueSource(strings = {"handler", "sink", "source", "claim", "commit"})
    void abandonReturnsWhateverHangs(String part) throws Exception {
        Worker<Object> worker = hangingIn(part).build();
        CompletableFuture<Void> run = start(worker);
        isHanging.await();
        worker.abandon();
        run.get();
        assertThat(total()).isEqualTo(part.equals("commit") ? Optional.of(2L) : Optional.empty());
    }

    @ParameterizedTest
    @ValueSource(strings = {"handler", "sink", "source", "claim", "commit"})
    void aFencedWorkerFailsWhateverHangs(String part) throws Exception {
        CompletableFuture<Void> run = start(hangingIn(part).build());
        isHanging.await();
        builder(counting()).setSource(clicks, Source.of(log)).build().run();
        failure("FENCED", run);
        assertThat(total()).hasValue(2L);
    }

    @Test
    void stopFailsWhenAHandlerHangs() throws Exception {
        Worker<Object> worker =
                hangingIn("handler").setHandlerTimeout(Duration.ofMillis(500)).build();
        start(worker);
        isHanging.await();
        assertThatThrownBy(worker.stop()::join)
                .cause()
                .isInstanceOf(HandlerException.class)
                .hasMessageContaining("offset 0");
    }

    @Test
    void aWorkerOutlivesItsServerAndTheClientsTimeout() throws Exception {
        BlockingQueue<EbbException> retries = new LinkedBlockingQueue<>();
        ClientOptions impatient = patient().setTimeout(Duration.ofMillis(1)).build();
        try (EbbClient own = EbbClient.connect(server.address(), impatient)) {
            Worker<Object> worker =
                    builder(own, counting()).onRetry(retries::add).build();
            CompletableFuture<Void> run = start(worker);
            awaitPosition(2);
            assertThat(retries).isEmpty();
            server.kill();
            assertThat(retries.take().reason()).isEqualTo("UNAVAILABLE");
            log.add("a 3");
            server.start();
            awaitPosition(3);
            worker.stop().get();
            run.get();
        }
        assertThat(total()).hasValue(3L);
    }

    @Test
    void aSinksErrorEndsTheRunAndIsNotTakenForAnOutage() {
        EbbException error = new EbbException(
                Status.Code.UNAVAILABLE, "UNAVAILABLE", "Another server is away.", Map.of(), false, null);
        Worker<Object> worker = builder(counting())
                .setSink(outputs -> {
                    throw error;
                })
                .build();
        assertThatThrownBy(worker::run).isSameAs(error);
        assertThat(total()).isEmpty();
    }

    @Test
    void aSourcesErrorEndsTheRun() {
        IOException error = new IOException("The log is gone.");
        Worker<Object> worker = builder(counting())
                .setSource(clicks, (position, ctx) -> {
                    throw error;
                })
                .build();
        assertThatThrownBy(worker::run)
                .isInstanceOf(CompletionException.class)
                .cause()
                .isSameAs(error);
    }

    @Test
    void emittingWhereThereIsNoSinkFailsTheHandler() {
        Worker<Object> worker = builder(jobOf((record, ctx, out) -> ctx.output(new OutputTag<>("audit"), record)))
                .build();
        assertThatThrownBy(worker::run)
                .isInstanceOf(HandlerException.class)
                .hasMessageContaining("\"audit\" has no sink");
    }

    private WorkerBuilder<Object> builder(Job<Object> job) {
        return builder(client, job);
    }

    /** Its source follows the log, and never ends. */
    private WorkerBuilder<Object> builder(EbbClient through, Job<Object> job) {
        return Worker.newBuilder(through, store, job)
                .setSink(outputs -> {})
                .onCommit(commits::add)
                .setSource(clicks, (position, ctx) -> {
                    for (int next = (int) position.orElse(0); ; ) {
                        List<SourceRecord<String>> batch = IntStream.range(next, log.size())
                                .mapToObj(index -> new SourceRecord<>(index, log.get(index)))
                                .toList();
                        next += batch.size();
                        ctx.collect(batch);
                    }
                });
    }

    private WorkerBuilder<Object> hangingIn(String part) {
        return switch (part) {
            case "handler" ->
                builder(jobOf(runtime -> runtime.getReducingState(TOTAL), (total, record, ctx, out) -> {
                    total.addAndGet(1L);
                    hang();
                }));
            case "sink" -> builder(counting()).setSink(outputs -> hang());
            case "source" -> builder(counting()).setSource(clicks, (position, ctx) -> hang());
            case "claim" -> builder(counting()).onClaim(claim -> hang());
            default ->
                builder(counting()).onCommit(positions -> {
                    if (positions.equals(Map.of("clicks", 2L))) {
                        hang();
                    }
                });
        };
    }

    private void hang() {
        isHanging.countDown();
        endOfTest.acquireUninterruptibly();
    }

    private void awaitPosition(long position) throws InterruptedException {
        long committed = 0;
        while (committed < position) {
            committed = commits.take().getOrDefault("clicks", 0L);
        }
    }

    private Optional<Long> total() {
        return client.open(store, TOTAL).join().key("a").state(TOTAL).get().join();
    }

    private static CompletableFuture<Void> start(Worker<?> worker) {
        return CompletableFuture.runAsync(
                () -> {
                    try {
                        worker.run();
                    } catch (InterruptedException error) {
                        throw new CompletionException(error);
                    }
                },
                task -> new Thread(task).start());
    }
}
