package ebbstore.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ConnectionTest extends WithServer {
    private static final int LANES = 200;

    /** Each add goes to a key of its own, so that a total of 2 shows a repeat. */
    private static final class Load {
        final Map<String, Optional<EbbException>> outcomes = new ConcurrentHashMap<>();
        final Semaphore answers = new Semaphore(0);
        final Store store;
        private final AtomicInteger started = new AtomicInteger();
        private final CountDownLatch lanes = new CountDownLatch(LANES);
        private volatile boolean isStopped;

        Load(String name) {
            store = client.open(name, TOTAL).join();
            IntStream.range(0, LANES).forEach(lane -> next());
            answers.acquireUninterruptibly(1000);
        }

        Map<String, Long> finish() throws InterruptedException {
            answers.drainPermits();
            answers.acquire(1000);
            isStopped = true;
            lanes.await();
            return store.scan(TOTAL).stream()
                    .collect(Collectors.toMap(
                            found -> found.key().toString(),
                            found -> found.entry().value()));
        }

        private void next() {
            if (isStopped) {
                lanes.countDown();
                return;
            }
            String key = "k" + started.incrementAndGet();
            store.key(key).state(TOTAL).add(1L).whenCompleteAsync((total, error) -> {
                outcomes.put(key, EbbException.in(error));
                answers.release();
                next();
            });
        }
    }

    @Test
    void noAddIsRepeatedOrLostOverAKill() throws Exception {
        Load load = new Load("killed");
        server.signal("STOP");
        var inFlight = load.store.key("last").state(TOTAL).add(1L);
        // A short message can be held back while the server is busy. These reads fill it, so it is sent within a tick.
        IntStream.range(0, 256)
                .forEach(index -> load.store.key("last").state(TOTAL).get());
        Thread.sleep(300);
        server.kill();
        assertThat(failure("UNAVAILABLE", inFlight).isOutcomeUnknown()).isTrue();
        server.start();

        Map<String, Long> stored = load.finish();
        assertThat(stored.values()).containsOnly(1L);
        assertThat(stored).doesNotContainKey("last");
        load.outcomes.forEach((key, error) -> {
            if (error.filter(EbbException::isOutcomeUnknown).isEmpty()) {
                assertThat(stored.containsKey(key)).as(key).isEqualTo(error.isEmpty());
            }
        });
    }

    @Test
    void anOrderlyRestartFailsNothingAndRepeatsNothing() throws Exception {
        Load load = new Load("restarted");
        server.stop();
        server.start();
        Map<String, Long> stored = load.finish();
        assertThat(load.outcomes.values().stream().flatMap(Optional::stream)).isEmpty();
        assertThat(stored.values()).containsOnly(1L).hasSize(load.outcomes.size());
    }

    @Test
    void aSilentServerMeetsTheTimeoutAndTheLimitOnMemory() throws Exception {
        ClientOptions options = patient()
                .setTimeout(Duration.ofSeconds(2))
                .setMaxPendingBytes(100_000)
                .build();
        try (EbbClient hasty = EbbClient.connect(server.address(), options)) {
            KeyContext key = hasty.withTimeout(Duration.ofMinutes(2))
                    .open("silent", NAME)
                    .join()
                    .key("k");
            despiteTimeouts(key.state(NAME)::value);
            // These make the two connections, which a frozen server would not accept.
            client.admin().listStores().join();
            client.own("connected").join().close();
            server.signal("STOP");
            try {
                var read = key.state(NAME).value();
                var write = key.state(NAME).update("x".repeat(100_000));
                assertThat(failure("LIMIT_REACHED", key.state(NAME).update("more"))
                                .isOutcomeUnknown())
                        .isFalse();
                failure(
                        "DEADLINE_EXCEEDED",
                        client.withTimeout(Duration.ofMillis(50)).admin().sweep("silent"));
                failure(
                        "DEADLINE_EXCEEDED",
                        client.withTimeout(Duration.ofMillis(50)).own("unclaimed"));
                assertThat(failure("DEADLINE_EXCEEDED", read).isOutcomeUnknown())
                        .isFalse();
                assertThat(failure("DEADLINE_EXCEEDED", write).isOutcomeUnknown())
                        .isTrue();
            } finally {
                server.signal("CONT");
            }
        }
    }

    @Test
    void callsThatTimeOutDoNotEndAnOwner() throws Exception {
        EbbClient hasty = client.withTimeout(Duration.ofMillis(500));
        survivesResets("timeouts", () -> {
            var calls = Stream.generate(hasty.admin()::listStores).limit(1500).toList();
            calls.forEach(call -> failure("DEADLINE_EXCEEDED", call));
        });
    }

    @Test
    void cancelledWatchesDoNotEndAnOwner() throws Exception {
        Store store = client.open("watches").join();
        survivesResets("cancellations", () -> {
            var watches = Stream.generate(() -> store.watchEvents(() -> {}))
                    .limit(1500)
                    .toList();
            // This timeout leaves the watches time to be sent.
            failure(
                    "DEADLINE_EXCEEDED",
                    client.withTimeout(Duration.ofSeconds(1)).admin().listStores());
            watches.forEach(watch -> watch.cancel(false));
        });
    }

    @Test
    void aSocketPathIsTakenLiterally() throws Exception {
        Path folder = Files.createDirectory(directory.resolve("a%20b #c?d"));
        try (TestServer odd = new TestServer(folder);
                EbbClient near = EbbClient.connect(odd.address(), patient().build())) {
            assertThat(near.open("s").join().wasCreated()).isTrue();
        }
    }

    private static void survivesResets(String store, Runnable resets) throws Exception {
        try (Owner owner = client.own(store, NAME).join()) {
            owner.key("k").state(NAME).update("kept").join();
            client.admin().listStores().join();
            server.signal("STOP");
            try {
                resets.run();
            } finally {
                server.signal("CONT");
            }
            // It is answered, or cut off, only when the server has read the resets.
            client.admin().listStores().handle((stores, error) -> stores).join();
            owner.commit().join();
            assertThat(owner.key("k").state(NAME).value().join()).hasValue("kept");
        }
    }

    @Test
    void threadsShareAStoreAndCloseWaitsForThem() {
        Store store;
        try (EbbClient brief = EbbClient.connect(server.address(), patient().build())) {
            store = brief.open("threads", TOTAL).join();
            Runnable adds = () -> IntStream.range(0, 2000)
                    .forEach(index -> store.key("k").state(TOTAL).add(1L));
            Executor ownThread = task -> new Thread(task).start();
            Stream.generate(() -> CompletableFuture.runAsync(adds, ownThread))
                    .limit(4)
                    .toList()
                    .forEach(CompletableFuture::join);
        }
        failure("CLOSED", store.key("k").state(TOTAL).add(1L));
        assertThat(client.open("threads").join().key("k").state(TOTAL).get().join())
                .hasValue(8000L);
    }

    @Test
    void aCallbackThatWaitsOnItsOwnStoreFailsInsteadOfHanging() throws Exception {
        ValueState<String> name = client.open("callbacks", NAME).join().key("k").state(NAME);
        server.signal("STOP");
        var waiting = name.value().thenApply(value -> name.update("a").join());
        server.signal("CONT");
        // A thread that joins can run the callback itself, and there the wait would be harmless.
        CompletableFuture<Throwable> outcome = new CompletableFuture<>();
        waiting.whenComplete((result, error) -> outcome.complete(error));
        assertThat(outcome.join()).hasCauseInstanceOf(IllegalStateException.class);
    }

    @Test
    void noServerMeansNothingWasSent() {
        ClientOptions options = ClientOptions.newBuilder()
                .setConnectTimeout(Duration.ofMillis(100))
                .build();
        try (EbbClient lost = EbbClient.connect("unix:" + directory.resolve("missing"), options)) {
            assertThat(failure("UNAVAILABLE", lost.open("s")))
                    .hasMessageContaining("nothing was sent")
                    .matches(error -> !error.isOutcomeUnknown());
        }
        assertThatThrownBy(() -> EbbClient.connect("http://localhost:7411")).hasMessageContaining("host:port");
    }
}
