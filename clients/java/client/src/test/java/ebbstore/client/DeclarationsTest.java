package ebbstore.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Bytes are never read under another codec than the one that wrote them. */
class DeclarationsTest extends WithServer {
    @Test
    void aMapNamesTheCodecOfItsKeys() {
        var byText = new MapStateDescriptor<>("tags", Codecs.string(), Codecs.int64());
        var byJson = new MapStateDescriptor<>("tags", Codecs.json(String.class), Codecs.int64());
        client.open("keys", byText).join().key("k").state(byText).put("1", 1L).join();
        failure("DESCRIPTOR_MISMATCH", client.open("keys", byJson));
        failure(
                "DESCRIPTOR_MISMATCH",
                client.open("keys", OpenOptions.defaults().updating(), byJson));

        client.admin().relabelState("keys", "tags", null, "json").join();
        client.open("keys", byJson).join();
        assertThat(client.admin().describeStore("keys").join().states().get("tags"))
                .extracting(StoreInfo.StateInfo::codec, StoreInfo.StateInfo::mapKeyCodec)
                .containsExactly("int64", "json");
    }

    @Test
    void aReaderIsRefusedAfterARestoreWithAnotherCodec() {
        var before = notifying(Codecs.json(Long.class));
        var tags = new MapStateDescriptor<>("tags", Codecs.string(), Codecs.string())
                .enableTimeToLive(Duration.ofHours(1))
                .notifyOnExpiry();
        Store reader = client.open("restored", before, tags).join();
        assertThat(reader.pollEvents().join().events()).isEmpty();
        client.admin().dropState("restored", "tags").join();
        assertThat(reader.pollEvents().join().events()).isEmpty();

        var after = notifying(Codecs.string());
        client.open("source", after).join().key("k").state(after).update("500").join();
        ByteArrayOutputStream file = new ByteArrayOutputStream();
        client.snapshot("source", file).join();
        client.restore(
                        "restored",
                        new ByteArrayInputStream(file.toByteArray()),
                        RestoreOptions.defaults().replacing())
                .join();

        failure("DESCRIPTOR_MISMATCH", reader.key("k").state(before).value());
        failure("DESCRIPTOR_MISMATCH", reader.key("k").state(before).update(5L));
        failure("DESCRIPTOR_MISMATCH", reader.scan(before).toList());
        failure("DESCRIPTOR_MISMATCH", reader.pollEvents());
        Batch batch = reader.newBatch();
        batch.key("k").state(before).value();
        failure("DESCRIPTOR_MISMATCH", batch.execute());
        try (Owner owner = client.own("restored").join()) {
            failure("DESCRIPTOR_MISMATCH", owner.scan(before, Bytes.EMPTY).toList());
        }
    }

    @Test
    void onlyOrderedKeysHaveBounds() {
        var ordered = new MapStateDescriptor<>("ordered", Codecs.int64(), Codecs.string());
        var json = new MapStateDescriptor<>("json", Codecs.json(Long.class), Codecs.string());
        KeyContext key = client.open("bounds", ordered, json).join().key("k");
        key.state(ordered).putAll(Map.of(-1L, "", 2L, "", 9L, "", 10L, "", 11L, ""));
        assertThat(key.state(ordered).range(2L, 11L).values().join())
                .extracting(Map.Entry::getKey)
                .containsExactly(2L, 9L, 10L);
        assertThatThrownBy(() -> key.state(json).range(2L, null)).hasMessageContaining("Codecs.int64()");
        assertThat(key.state(json).entries().join()).isEmpty();
    }

    @Test
    void aStoredNullDoesNotPassForAnAbsentValue() {
        var raw = new ValueStateDescriptor<>("value", Codecs.bytes());
        var json = new ValueStateDescriptor<>("value", Codecs.json(String.class));
        KeyContext key = client.open("null", json).join().key("k");
        key.state(raw).update(Bytes.of("null").toByteArray());
        failure("CODEC_FAILED", key.state(json).value());
        assertThat(key.state(json).entry().join().orElseThrow().value()).isNull();
    }

    private static <T> ValueStateDescriptor<T> notifying(Codec<T> codec) {
        return new ValueStateDescriptor<>("amount", codec)
                .enableTimeToLive(Duration.ofHours(1))
                .notifyOnExpiry();
    }
}
