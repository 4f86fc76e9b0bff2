package ebbstore.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.core.type.TypeReference;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PipedInputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class StatesTest extends WithServer {
    record Place(String name, List<Map<String, Object>> notes) {}

    @Test
    void typeScriptAndJavaReadEachOther() throws Exception {
        var places = new ValueStateDescriptor<>("place", Codecs.json(Place.class));
        var tags = new MapStateDescriptor<>("tags", Codecs.json(String.class), Codecs.string());
        String text = "Tromsø 東京 🌊 \"\\\n";
        Place place = new Place(text, List.of(Map.of("é", List.of(1, 2.5, true, Map.of("🌊", "")))));
        Store store = client.open("polyglot", NAME, places, tags).join();
        store.key("java 🌊").state(NAME).update(text);
        store.key("java 🌊").state(places).update(place);
        store.key("java 🌊").state(tags).put(text, "tagged").join();

        Commands.run(
                TestServer.CHECKOUT, Map.of("ADDRESS", server.address()), "node", "--input-type=module", "--eval", """
                import { deepEqual } from 'node:assert/strict';
                import { connect, json, mapState, string, valueState } from '@ebbstore/client';
                const client = connect(process.env.ADDRESS);
                const { states } = await client.open('polyglot', {
                  name: valueState(string()), place: valueState(json()), tags: mapState(json(), string()),
                });
                const wave = '\\u{1f30a}';
                const text = `Troms\\u00f8 \\u6771\\u4eac ${wave} "\\\\\\n`;
                const place = { name: text, notes: [{ '\\u00e9': [1, 2.5, true, { [wave]: '' }] }] };
                deepEqual(await states.name.get(`java ${wave}`), text);
                deepEqual(await states.place.get(`java ${wave}`), place);
                deepEqual(await states.tags.get(`java ${wave}`, text), 'tagged');
                await states.name.put(`node ${wave}`, text);
                await states.place.put(`node ${wave}`, place);
                await client.close();
                """);

        assertThat(store.key("node 🌊").state(NAME).value().join()).hasValue(text);
        assertThat(store.key("node 🌊").state(places).value().join()).hasValue(place);
    }

    @Test
    void whatCannotBeEncodedFailsAlone() {
        var anything = new ValueStateDescriptor<>("anything", Codecs.json(Object.class));
        var blob = new ValueStateDescriptor<>("blob", Codecs.bytes());
        Store store = client.open("refusals", NAME, anything, blob).join();
        KeyContext key = store.key("k");
        var neighbour = key.state(NAME).update("kept");
        for (Object value :
                List.of(Double.NaN, List.of(Float.POSITIVE_INFINITY), new double[] {1, Double.NaN}, "\ud800")) {
            failure("CODEC_FAILED", key.state(anything).update(value));
        }
        failure("CODEC_FAILED", key.state(NAME).update("\udc00"));
        failure("INVALID_OPERATION", key.state(NAME).update(null));
        failure("TOO_LARGE", key.state(blob).update(new byte[4 << 20]));
        failure("TOO_LARGE", key.state(blob).update(new byte[17 << 20]));
        assertThatThrownBy(() -> store.key("\ud800")).hasMessageContaining("lone surrogate");
        assertThatThrownBy(() -> store.unkeyed().state(NAME)).hasMessageContaining("is keyed");
        assertThatThrownBy(() -> key.withTtl(Duration.ofNanos(1_500_000))).hasMessageContaining("whole milliseconds");
        assertThatThrownBy(() -> key.withTtl(Duration.ofNanos(3600))).hasMessageContaining("whole milliseconds");
        assertThatThrownBy(() -> StateTtlConfig.newBuilder(Duration.ofNanos(3600)))
                .hasMessageContaining("whole milliseconds");
        assertThatThrownBy(() -> AggregatingStateDescriptor.decayedSum("d", Duration.ofNanos(3600)))
                .hasMessageContaining("whole milliseconds");
        var brief = new Checkpoints.Retention(OptionalInt.empty(), Optional.of(Duration.ofNanos(3600)));
        assertThatThrownBy(() -> client.checkpoints().prune("refusals", brief))
                .hasMessageContaining("whole milliseconds");
        assertThatThrownBy(store.newBatch().setPosition("\ud800", 1)::join).hasMessageContaining("lone surrogate");
        assertThat(neighbour.join()).isEqualTo(Outcome.STORED);

        key.state(anything).update(1.5);
        failure(
                "CODEC_FAILED",
                key.state(new ValueStateDescriptor<>("anything", Codecs.json(Long.class)))
                        .value());
        assertThat(key.state(NAME).value().join()).hasValue("kept");
    }

    @Test
    void aLimitedRangeRenewsOnlyWhatItGives() {
        var ttl = StateTtlConfig.newBuilder(Duration.ofMillis(10))
                .updateTtlOnReadAndWrite()
                .build();
        var numbers = new ListStateDescriptor<>("numbers", Codecs.json(Integer.class)).enableTimeToLive(ttl);
        Store store = client.open("pages", OpenOptions.defaults().withManualClock(), numbers)
                .join();
        ListState<Integer> list = store.key("k").state(numbers);
        list.addAll(IntStream.range(0, 20).boxed().toList());
        store.setClock(5);
        assertThat(list.range().pageSize(2).limit(3).values().join()).containsExactly(0, 1, 2);
        assertThat(list.range().reversed().pageSize(2).stream()
                        .map(Entry::value)
                        .findFirst())
                .hasValue(19);
        assertThat(list.range().limit(7).count().join()).isEqualTo(7);
        store.setClock(10);
        assertThat(list.get().join()).containsExactly(0, 1, 2, 18, 19);
    }

    @Test
    void aFailedBatchChangesNothingAndNamesItsOperation() {
        Store store = client.open("batches", NAME, TOTAL).join();
        store.key("k").state(TOTAL).add(5L);
        List<CompletableFuture<Optional<Long>>> totals = new ArrayList<>();
        Supplier<Batch> build = () -> {
            Batch batch = store.newBatch();
            totals.add(batch.key("k").state(TOTAL).add(1L));
            batch.setPosition("log", 7, 0);
            return batch;
        };
        Batch first = build.get();
        first.execute().join();
        assertThat(totals.get(0)).isCompletedWithValue(Optional.of(6L));
        failure("CLOSED", first.execute());
        assertThat(failure("POSITION_MISMATCH", build.get().execute()).metadata())
                .containsEntry("operation_index", "1")
                .containsEntry("stored_offset", "7");
        failure("POSITION_MISMATCH", totals.get(1));

        Batch spoilt = store.newBatch();
        spoilt.key("k").state(TOTAL).add(1L);
        spoilt.key("k").state(NAME).update(null);
        failure("INVALID_OPERATION", spoilt.execute());
        assertThat(store.key("k").state(TOTAL).get().join()).hasValue(6L);
        assertThat(store.positions().join()).isEqualTo(Map.of("log", 7L));
    }

    @Test
    void aWatchTellsOfAnExpiry() {
        var sessions = new ValueStateDescriptor<>("sessions", Codecs.string())
                .enableTimeToLive(Duration.ofMillis(10))
                .notifyOnExpiry();
        Store store = client.open("watched", OpenOptions.defaults().withManualClock(), sessions, NAME)
                .join();
        CompletableFuture<Void> notice = new CompletableFuture<>();
        CompletableFuture<Void> watch = store.watchEvents(() -> notice.complete(null));
        store.key("k").state(sessions).update("last");
        store.setClock(10);
        CompletableFuture.anyOf(notice, watch).join();
        watch.cancel(false);
        Event.Expiry expiry = (Event.Expiry) store.pollEvents().join().events().get(0);
        assertThat(expiry.entry().as(sessions)).hasValue(new Entry<>("last", 0, OptionalLong.of(10)));
        assertThat(expiry.entry().as(NAME)).isEmpty();
    }

    @Test
    void aKeyIsShownAndErased() {
        var tags = new MapStateDescriptor<>("tags", Codecs.string(), Codecs.string());
        KeyContext key = client.open("erasure", NAME, tags).join().key("k");
        key.state(NAME).update("a");
        key.registerTimer(TimeDomain.EVENT_TIME, 5);
        MapState<String, String> map = key.inNamespace("n").state(tags);
        assertThat(map.putAll(Map.of("x", "1", "y", "2")).join()).containsOnly(Outcome.STORED);
        assertThat(map.keys().join()).containsExactly("x", "y");

        KeyInfo shown = client.admin()
                .describeKey("erasure", Bytes.of("k"), Bytes.EMPTY)
                .join();
        assertThat(shown.entries()).extracting(StoredEntry::state).containsExactlyInAnyOrder("name", "tags", "tags");
        assertThat(shown.events()).hasSize(1);
        assertThat(client.admin().describeSkew("erasure", "tags").join().shardEntries())
                .hasSize(64)
                .contains(2L);
        assertThat(key.erase().join()).isEqualTo(new Erased(3, 1, false));
        assertThat(map.isEmpty().join()).isTrue();
    }

    @Test
    void aSnapshotStreamsOutAndIn() {
        var blob = new ValueStateDescriptor<>("blob", Codecs.bytes());
        Store store = client.open("original", blob).join();
        byte[] noise = new byte[50_000];
        SplittableRandom random = new SplittableRandom(1);
        for (int index = 0; index < 40; index++) {
            random.nextBytes(noise);
            store.key("k" + index).state(blob).update(noise);
        }
        store.flush().join();
        ByteArrayOutputStream sink = new ByteArrayOutputStream();
        client.snapshot("original", sink).join();
        byte[] file = sink.toByteArray();

        failure("CORRUPT_SNAPSHOT", client.restore("copy", new ByteArrayInputStream(file, 0, file.length / 2)));
        failure("STORE_EXISTS", client.restore("original", new ByteArrayInputStream(file)));
        assertThatThrownBy(client.restore("copy", new PipedInputStream())::join).hasCauseInstanceOf(IOException.class);
        assertThat(client.restore("copy", new ByteArrayInputStream(file)).join().entries())
                .isEqualTo(40);
        Store copy = client.open("copy").join();
        assertThat(copy.key("k39").state(blob).value().join()).hasValue(noise);
        assertThat(copy.scan(blob).pageSize(7).stream().map(KeyedEntry::key).distinct())
                .hasSize(40);

        List<Long> shares = IntStream.range(0, 2)
                .mapToObj(index -> client.restore(
                                "share-" + index,
                                new ByteArrayInputStream(file),
                                RestoreOptions.defaults().withPartition(index, 2, RestoreOptions.Partitioner.MURMUR2))
                        .join()
                        .entries())
                .toList();
        assertThat(shares.get(0)).isBetween(1L, 39L).isEqualTo(40 - shares.get(1));
    }

    @Test
    void storesAndCheckpointsAreAdministered() {
        ValueState<String> name = client.open("kept", NAME).join().key("k").state(NAME);
        Checkpoints checkpoints = client.checkpoints();
        name.update("saved").join();
        Checkpoint savepoint = checkpoints.takeSavepoint("kept").join();
        name.update("older").join();
        Checkpoint older = checkpoints.take("kept").join();
        name.update("newer").join();
        checkpoints.take("kept").join();

        assertThat(checkpoints
                        .previewPrune("kept", Checkpoints.Retention.last(1))
                        .join()
                        .ids())
                .containsExactly(older.ref().id());
        assertThat(checkpoints.list("kept").toList().join()).hasSize(3);
        checkpoints.prune("kept", Checkpoints.Retention.last(1)).join();
        failure("CHECKPOINT_NOT_FOUND", checkpoints.verify(older.ref()));
        assertThat(checkpoints.verify(savepoint.ref()).join()).isOne();
        checkpoints
                .restore(
                        "kept",
                        List.of(savepoint.ref()),
                        RestoreOptions.defaults().replacing())
                .join();
        assertThat(name.value().join()).hasValue("saved");
        Checkpoints.Purged purged = checkpoints.purge("kept").join();
        assertThat(purged.ids()).hasSize(2);
        assertThat(purged.savepointIds()).containsExactly(savepoint.ref().id());
        checkpoints.delete(savepoint.ref()).join();
        assertThat(checkpoints.list().stream().filter(Checkpoint::isSavepoint)).isEmpty();

        Admin admin = client.admin();
        assertThat(admin.describeServer().join().maxKeyBytes()).isEqualTo(1600);
        assertThat(admin.compact("kept").join().diskBytesAfter()).isPositive();
        assertThat(admin.verify("kept").join()).isEmpty();
        assertThat(admin.listStores().join()).contains("kept");
        admin.dropStore("kept").join();
        failure("STORE_NOT_FOUND", name.value());
    }

    @Test
    void aFailureRefusesTheCommitUntilARollback() {
        try (Owner owner = client.own("failures", NAME, TOTAL).join()) {
            KeyContext key = owner.key("k");
            key.state(TOTAL).add(1L);
            key.state(NAME).update("\ud800");
            failure("CODEC_FAILED", owner.commit());
            owner.rollback();

            EbbException refused = failure("TRANSACTION_FAILED", owner.transaction(() -> {
                key.state(TOTAL).add(10L);
                key.state(NAME).expect("absent");
                return CompletableFuture.completedFuture(null);
            }));
            assertThat(EbbException.hasReason(refused.getCause(), "EXPECTATION_FAILED"))
                    .isTrue();
            assertThat(owner.transaction(() -> key.state(TOTAL).add(100L)).join())
                    .hasValue(100L);

            client.own("failures").join().abandon();
            failure("FENCED", owner.ended());
        }
    }

    @Test
    void customFoldsKeepTheirOrderAndTheirTransaction() {
        var trail = new ReducingStateDescriptor<>("trail", String::concat, Codecs.string());
        var distinct = new AggregatingStateDescriptor<>(
                "distinct", new CountDistinct(), Codecs.json(new TypeReference<Set<String>>() {}));
        Store shared = client.open("folds", trail, distinct).join();
        failure("INVALID_OPERATION", shared.key("k").state(trail).add("a"));

        try (Owner owner = client.own("folds").join()) {
            KeyContext key = owner.key("k");
            owner.transaction(() -> {
                        for (String term : List.of("a", "b", "a")) {
                            key.state(trail).add(term);
                            key.state(distinct).add(term);
                        }
                        return CompletableFuture.completedFuture(null);
                    })
                    .join();
            assertThat(shared.key("k").state(trail).get().join()).hasValue("aba");
            assertThat(shared.key("k").state(distinct).get().join()).hasValue(2);

            var halfWay = key.state(trail).add("rolled back");
            owner.rollback();
            halfWay.handle((result, error) -> null).join();
            assertThat(owner.transaction(() -> key.state(trail).add("c")).join())
                    .hasValue("abac");
        }
    }

    static final class CountDistinct implements AggregateFunction<String, Set<String>, Integer> {
        @Override
        public Set<String> createAccumulator() {
            return new HashSet<>();
        }

        @Override
        public Set<String> add(String value, Set<String> seen) {
            seen.add(value);
            return seen;
        }

        @Override
        public Integer getResult(Set<String> seen) {
            return seen.size();
        }
    }
}
