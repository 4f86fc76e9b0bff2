package ebbstore.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ManyKeysTest extends WithServer {
    private static final ValueStateDescriptor<byte[]> RAW = new ValueStateDescriptor<>("name", Codecs.bytes());
    private static final ValueStateDescriptor<String> RECENT =
            new ValueStateDescriptor<>("recent", Codecs.string()).inEventTime().enableTimeToLive(Duration.ofMillis(10));
    private static final List<String> KEYS = List.of("a", "b");
    private static final List<String> VALUES = List.of("1", "2");
    private static final List<Optional<String>> BOTH = List.of(Optional.of("1"), Optional.of("2"));
    private static final List<Optional<String>> NEITHER = List.of(Optional.empty(), Optional.empty());
    /** The server refuses a key of this size. */
    private static final String HUGE_KEY = "k".repeat(100_000);

    @Test
    void resultsFollowTheKeysAndTheCalls() {
        Store store = client.open("ordered", NAME).join();
        List<String> values = new ArrayList<>(List.of("old", "2", "1"));
        var put = store.putMany(NAME, List.of("a", "b", "a"), values);
        values.clear();
        store.key("c").state(NAME).update("");
        assertThat(store.getMany(NAME, List.of("b", "none", "a", "c")).join())
                .containsExactly(Optional.of("2"), Optional.empty(), Optional.of("1"), Optional.of(""));
        assertThat(put.join()).containsExactly(Outcome.STORED, Outcome.STORED, Outcome.STORED);
        assertThat(store.getMany(NAME, List.of()).join()).isEmpty();
        assertThat(store.putMany(NAME, List.of(), List.of()).join()).isEmpty();
    }

    @Test
    void oneCallMayExceedAMessageAndThePendingLimit() {
        List<String> keys = IntStream.range(0, 20_000).mapToObj(String::valueOf).toList();
        List<String> values = keys.stream().map(key -> key + "v".repeat(1000)).toList();
        try (EbbClient small = EbbClient.connect(
                server.address(), patient().setMaxPendingBytes(1000).build())) {
            Store store = small.open("large", NAME).join();
            store.putMany(NAME, keys, values).join();
            assertThat(store.getMany(NAME, keys).join().stream()
                            .map(Optional::orElseThrow)
                            .toList())
                    .isEqualTo(values);
        }
    }

    @Test
    void aBadArgumentSendsNothing() {
        Store store = client.open("refused", NAME).join();
        failure("CODEC_FAILED", store.putMany(NAME, KEYS, List.of("1", "\ud800")));
        failure("TOO_LARGE", store.putMany(NAME, KEYS, List.of("1", "v".repeat(16 << 20))));
        assertThatThrownBy(() -> store.putMany(NAME, KEYS, List.of("1"))).hasMessageContaining("2 keys and 1 values");
        assertThatThrownBy(() -> store.putMany(NAME, List.of("a", "\ud800"), VALUES))
                .hasMessageContaining("lone surrogate");
        assertThatThrownBy(() -> store.newBatch().putManyIn(NAME, List.of(store.key("a")), List.of("1")))
                .hasMessageContaining("another store");
        assertThat(store.getMany(NAME, KEYS).join()).isEqualTo(NEITHER);
        store.flush().join();
    }

    @Test
    void aFailedWriteLeavesTheOthersAndIsReportedOnce() {
        Store store = client.open("partial", NAME).join();
        store.putMany(NAME, List.of("a", HUGE_KEY, HUGE_KEY, "b"), List.of("1", "", "", "2"));
        assertThat(failure("TOO_LARGE", store.flush()).metadata()).containsEntry("unseen_writes", "1");
        assertThat(store.getMany(NAME, KEYS).join()).isEqualTo(BOTH);
        failure("TOO_LARGE", store.putMany(NAME, List.of("a", HUGE_KEY), VALUES));
        store.key("a").state(RAW).update(new byte[] {-1});
        failure("CODEC_FAILED", store.getMany(NAME, KEYS));
        store.flush().join();
    }

    @Test
    void eachKeyHasItsOwnTimeAndALateWriteIsReported() {
        Store store = client.open("late", RECENT).join();
        store.advanceWatermark(1000);
        List<KeyContext> keys = List.of(
                store.key("a").at(0), store.key("b").inNamespace("window").at(1000));
        assertThat(store.putManyIn(RECENT, keys, VALUES).join()).containsExactly(Outcome.LATE, Outcome.STORED);
        assertThat(store.getManyIn(RECENT, keys).join()).containsExactly(Optional.empty(), Optional.of("2"));
        store.flush().join();
        store.putManyIn(RECENT, keys, VALUES);
        failure("LATE_WRITE", store.flush());
    }

    @Test
    void aBatchStoresAllOrNothing() {
        Store store = client.open("batched", NAME).join();
        Batch failing = store.newBatch();
        var lost = failing.putMany(NAME, KEYS, VALUES);
        failing.key("a").state(NAME).expectAbsent();
        failure("EXPECTATION_FAILED", failing.execute());
        store.flush().join();
        failure("EXPECTATION_FAILED", lost);

        Batch batch = store.newBatch();
        var before = batch.getMany(NAME, KEYS);
        batch.putMany(NAME, KEYS, VALUES);
        batch.execute().join();
        assertThat(before.join()).isEqualTo(NEITHER);
        assertThat(store.getMany(NAME, KEYS).join()).isEqualTo(BOTH);
    }

    @Test
    void anOwnerCommitsAllOrNothing() {
        Store shared = client.open("owned", NAME).join();
        try (Owner owner = client.own("owned", NAME).join()) {
            owner.putMany(NAME, KEYS, VALUES);
            assertThat(owner.getMany(NAME, KEYS).join()).isEqualTo(BOTH);
            failure("TRANSACTION_CONFLICT", owner.transaction(() -> owner.getMany(NAME, KEYS)));
            owner.putMany(NAME, KEYS, List.of("1", "\ud800"));
            failure("CODEC_FAILED", owner.commit());
            owner.rollback().join();
            assertThat(shared.getMany(NAME, KEYS).join()).isEqualTo(NEITHER);
            owner.transaction(() -> owner.putMany(NAME, KEYS, VALUES)).join();
            assertThat(shared.getMany(NAME, KEYS).join()).isEqualTo(BOTH);
        }
    }

    @Test
    void aTimeoutLeavesTheOutcomeUnknown() throws Exception {
        try (EbbClient hasty = EbbClient.connect(
                server.address(), patient().setTimeout(Duration.ofSeconds(3)).build())) {
            Store store = hasty.withTimeout(Duration.ofMinutes(2))
                    .open("stalled", NAME)
                    .join();
            despiteTimeouts(() -> store.getMany(NAME, KEYS));
            server.signal("STOP");
            try {
                // So many that the last of them are never sent.
                store.putMany(NAME, Collections.nCopies(5000, "a"), Collections.nCopies(5000, "v".repeat(1000)));
                EbbException error = failure("DEADLINE_EXCEEDED", store.flush());
                assertThat(error.isOutcomeUnknown()).isTrue();
                assertThat(error.metadata()).containsEntry("unseen_writes", "1");
            } finally {
                server.signal("CONT");
            }
        }
    }
}
