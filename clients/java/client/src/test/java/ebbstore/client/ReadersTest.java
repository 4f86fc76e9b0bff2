package ebbstore.client;

import static org.assertj.core.api.Assertions.assertThat;

import ebbstore.client.PartitionedReader.Answer;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReadersTest extends WithServer {
    private static final List<String> KEYS =
            IntStream.range(0, 3000).mapToObj(index -> "key-" + index).toList();

    private static TestServer otherServer;
    private static EbbClient other;

    @BeforeAll
    static void startAnother(@TempDir Path home) throws IOException {
        otherServer = new TestServer(home);
        other = EbbClient.connect(otherServer.address(), patient().build());
    }

    @AfterAll
    static void stopTheOther() {
        other.close();
        otherServer.close();
    }

    @Test
    void aReadOnlyStoreRenewsNothingAndRefusesWrites() {
        var ttl = StateTtlConfig.newBuilder(Duration.ofMillis(100))
                .updateTtlOnReadAndWrite()
                .build();
        var renewing = new ValueStateDescriptor<>("name", Codecs.string()).enableTimeToLive(ttl);
        Store store = client.open("served", OpenOptions.defaults().withManualClock(), renewing)
                .join();
        store.key("k").state(renewing).update("a");
        store.setClock(99).join();

        ReadOnlyStore reader = client.openReadOnly("served", NAME).join();
        assertThat(reader.key("k").state(NAME).value().join()).hasValue("a");
        assertThat(reader.getMany(NAME, List.of("k")).join()).containsExactly(Optional.of("a"));
        failure("INVALID_OPERATION", reader.key("k").state(NAME).update("b"));
        failure("INVALID_OPERATION", reader.key("k").state(NAME).touch());
        failure("INVALID_OPERATION", reader.key("k").erase());
        store.setClock(100).join();
        assertThat(reader.key("k").state(NAME).value().join()).isEmpty();
    }

    @Test
    void eachKeyIsReadFromItsOwnPartitionWhereverThatIs() {
        fill(client, "split-0", "0");
        fill(other, "split-1", "1");

        List<Answer<String>> answers = readerOf(List.of(client, other), "split-0", "split-1")
                .getMany(NAME, KEYS)
                .join();
        List<String> values =
                answers.stream().map(answer -> answer.value().orElseThrow()).toList();
        assertThat(values.stream().map(value -> value.substring(1)).toList()).isEqualTo(KEYS);
        assertThat(values.stream().map(value -> value.substring(0, 1))).containsOnly("0", "1");
        assertThat(answers).allMatch(answer -> answer.asOfMs().isPresent());
    }

    @Test
    void theLatestOwnersCopyWins() {
        fill(other, "moved", "old ");
        fill(client, "moved", "new ");
        client.own("moved").join().close();
        try (Owner earlier = other.own("moved").join();
                Owner later = client.own("moved").join()) {
            assertThat(later.epoch()).isGreaterThan(earlier.epoch());
        }

        for (List<EbbClient> clients : List.of(List.of(client, other), List.of(other, client))) {
            assertThat(readerOf(clients, "moved")
                            .getMany(NAME, List.of("key-1"))
                            .join()
                            .get(0)
                            .value())
                    .hasValue("new key-1");
        }
    }

    @Test
    void aServerThatIsDownFailsOnlyTheKeysThatNoOtherHas() {
        fill(client, "half-0", "0");
        var impatient = ClientOptions.newBuilder()
                .setConnectTimeout(Duration.ofMillis(1))
                .build();
        try (EbbClient down = EbbClient.connect("unix:" + directory.resolve("nobody"), impatient)) {
            assertThat(readerOf(List.of(down, client), "half-0")
                            .getMany(NAME, KEYS)
                            .join())
                    .hasSameSizeAs(KEYS);
            EbbException error = failure(
                    "STORE_NOT_FOUND",
                    readerOf(List.of(down, client), "half-0", "half-1").getMany(NAME, KEYS));
            assertThat(error).hasMessageContaining("half-1");
            assertThat(error.getSuppressed()).hasSize(1);
            failure("UNAVAILABLE", readerOf(List.of(down), "half-0").getMany(NAME, KEYS));
        }
    }

    @Test
    void valuesThatDoNotFitInOneResponseAreRead() {
        List<String> keys = KEYS.subList(0, 5);
        String large = "x".repeat(1 << 20);
        client.open("large", NAME)
                .join()
                .putMany(NAME, keys, Collections.nCopies(5, large))
                .join();

        assertThat(readerOf(List.of(client), "large").getMany(NAME, keys).join())
                .hasSize(5)
                .allMatch(answer -> answer.value().equals(Optional.of(large)));
    }

    @Test
    void rollingAggregatesAndCountersAreReadAsOfATime() {
        var recent =
                TOTAL.rolling(Duration.ofMillis(100), Duration.ofMillis(10)).inEventTime();
        var views = CounterMapStateDescriptor.ofLongs("views", Codecs.string(), Reducer.SUM);
        Store store = client.open("features", recent, views).join();
        store.key("k").at(5).state(recent).add(3L);
        store.key("k").state(views).add("home", 2L);
        store.advanceWatermark(50).join();

        PartitionedReader reader = readerOf(List.of(client), "features");
        assertThat(reader.getMany(recent, List.of("k", "nobody")).join())
                .containsExactly(
                        new Answer<>(Optional.of(3L), OptionalLong.of(50)),
                        new Answer<>(Optional.empty(), OptionalLong.of(50)));
        assertThat(reader.at(100).getMany(recent, List.of("k")).join())
                .containsExactly(new Answer<>(Optional.empty(), OptionalLong.of(100)));
        assertThat(reader.getMany(views, List.of("k", "k"), List.of("cart", "home"))
                        .join())
                .extracting(Answer::value)
                .containsExactly(Optional.empty(), Optional.of(2L));
        failure("DESCRIPTOR_MISMATCH", reader.getMany(TOTAL, List.of("k")));
    }

    private static void fill(EbbClient target, String store, String prefix) {
        target.open(store, NAME)
                .join()
                .putMany(NAME, KEYS, KEYS.stream().map(prefix::concat).toList())
                .join();
    }

    private static PartitionedReader readerOf(List<EbbClient> clients, String... stores) {
        return PartitionedReader.of(clients, List.of(stores), RestoreOptions.Partitioner.MURMUR2);
    }
}
