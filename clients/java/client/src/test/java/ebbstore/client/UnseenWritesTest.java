package ebbstore.client;

import static java.util.concurrent.CompletableFuture.allOf;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;

class UnseenWritesTest extends WithServer {
    private static final MapStateDescriptor<String, String> SEEN = new MapStateDescriptor<>(
                    "seen", Codecs.string(), Codecs.string())
            .inEventTime()
            .enableTimeToLive(Duration.ofMillis(10));
    private static final ReducingStateDescriptor<String> TRAIL = new ReducingStateDescriptor<>(
                    "trail", String::concat, Codecs.string())
            .inEventTime()
            .enableTimeToLive(Duration.ofMillis(10));

    @Test
    void aFlushReportsEachOnce() {
        Store store = open(client, "flushed");
        KeyContext key = store.key("k").at(0);
        key.state(TOTAL).add(1L);
        key.state(NAME).update("\ud800");
        key.state(SEEN).put("a", "late");
        key.state(SEEN).putAll(Map.of("b", "late", "c", "late"));
        EbbException error = failure("CODEC_FAILED", store.flush());
        assertThat(error.metadata()).containsEntry("unseen_writes", "4");
        assertThat(error.getCause()).hasMessageContaining("lone surrogate");
        store.flush().join();
    }

    @Test
    void whatTheCallerSawIsNotReported() {
        Store store = open(client, "looked");
        KeyContext key = store.key("k").at(0);
        failure("STATE_NOT_FOUND", key.state(TOTAL).add(1L));
        failure("CODEC_FAILED", allOf(key.state(NAME).update("\ud800")));
        failure("STATE_NOT_FOUND", allOf(key.state(TOTAL).add(1L)));
        failure("CODEC_FAILED", completedFuture("\ud800").thenCompose(key.state(NAME)::update));
        failure("CODEC_FAILED", key.state(SEEN).putAll(Map.of("a", "\ud800", "b", "\ud800")));
        var late = key.state(SEEN).put("a", "late");
        key.state(NAME).update("first").join();
        assertThat(late.join()).isEqualTo(Outcome.LATE);
        key.state(NAME).updateIfAbsent("exists");
        store.flush().join();
    }

    @Test
    void aBatchIsReportedByTheNextFlush() {
        Store store = open(client, "batched");
        Batch batch = store.newBatch();
        var looked = batch.key("k").at(0).state(SEEN).put("a", "late");
        batch.key("k").at(0).state(SEEN).put("b", "late");
        batch.execute().join();
        assertThat(looked.join()).isEqualTo(Outcome.LATE);
        assertThat(failure("LATE_WRITE", store.flush()).metadata()).containsEntry("unseen_writes", "1");

        Batch failing = store.newBatch();
        failing.key("k").state(NAME).update("a");
        failing.key("k").state(TOTAL).add(1L);
        failing.execute();
        assertThat(failure("STATE_NOT_FOUND", store.flush()).metadata()).containsEntry("unseen_writes", "1");
    }

    @Test
    void aCommitReportsALateWriteAndSaysThatItCommitted() {
        Store shared = open(client, "committed");
        try (Owner owner = client.own("committed", TRAIL).join()) {
            KeyContext key = owner.key("k").at(0);
            key.state(SEEN).put("a", "late");
            key.state(NAME).update("by commit");
            assertThat(failure("LATE_WRITE", owner.commit()).metadata()).containsEntry("committed", "true");
            assertThat(shared.key("k").state(NAME).value().join()).hasValue("by commit");

            var transaction = owner.transaction(() -> {
                key.state(TRAIL).add("late");
                return key.state(NAME).update("by transaction");
            });
            assertThat(failure("LATE_WRITE", transaction)).hasMessageContaining("was committed");
            assertThat(shared.key("k").state(NAME).value().join()).hasValue("by transaction");

            assertThat(owner.transaction(() -> key.state(TRAIL).add("late")).join())
                    .isEmpty();
            key.state(SEEN).put("a", "late");
            owner.rollback();
            owner.commit().join();
        }
    }

    @Test
    void closingAnOwnerReportsATransactionThatNobodyWaitedFor() {
        Owner owner = client.own("closed").join();
        owner.transaction(CompletableFuture<Void>::new);
        assertThatThrownBy(owner::close).hasMessageContaining("before the transaction could commit");
        owner.close();
    }

    @Test
    void closingAClientReportsItsStoresAndOwners() {
        EbbClient brief = EbbClient.connect(server.address(), patient().build());
        open(brief, "shared").key("k").at(0).state(SEEN).put("a", "late");
        Owner owner = brief.own("owned").join();
        owner.key("k").state(TOTAL).add(1L);
        owner.commit();
        assertThatThrownBy(brief::close)
                .hasMessageContaining("was dropped")
                .satisfies(error -> assertThat(error.getSuppressed())
                        .singleElement()
                        .matches(other -> EbbException.hasReason(other, "TRANSACTION_FAILED")));
    }

    @Test
    void aProgramThatNeverFlushesGetsAWarning() {
        Store store = open(client, "logged");
        CompletableFuture<Throwable> logged = new CompletableFuture<>();
        Logger log = Logger.getLogger("ebbstore.client");
        log.setFilter(entry -> !logged.complete(entry.getThrown()));
        store.key("k").at(0).state(SEEN).put("a", "late");
        while (!logged.isDone()) {
            store.key("k").state(NAME).value().join();
            System.gc();
        }
        log.setFilter(null);
        assertThat(logged.join()).hasMessageContaining("was dropped");
        failure("LATE_WRITE", store.flush());
    }

    /** It lacks {@link #TOTAL}, and a write at time 0 is late. */
    private static Store open(EbbClient through, String name) {
        Store store = through.open(name, NAME, SEEN).join();
        store.advanceWatermark(100).join();
        return store;
    }
}
