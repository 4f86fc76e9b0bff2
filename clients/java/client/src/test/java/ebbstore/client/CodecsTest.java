package ebbstore.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.io.IOException;
import java.math.BigDecimal;
import java.sql.Timestamp;
import java.time.DayOfWeek;
import java.time.Instant;
import java.util.Date;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class CodecsTest {
    private static final Codec<Object> ANY = Codecs.json(Object.class);

    record Row(long count, double ratio, String name, boolean flag, Set<Long> ids, DayOfWeek day, byte small) {}

    record Rich(
            byte[] bytes,
            Map<Integer, List<BigDecimal>> byCode,
            UUID id,
            Date when,
            Set<Bean> beans,
            AtomicLong hits,
            float share,
            @JsonFormat(shape = JsonFormat.Shape.STRING) long big) {}

    @JsonIgnoreProperties(ignoreUnknown = true)
    static class Bean {
        public String name = "a";

        @JsonIgnore
        public int cached;
    }

    static final class Secretive {
        public String shown = "a";
        private int hidden;
    }

    static final class SubBean extends Bean {
        public int extra = 1;
    }

    @Test
    void theSharedVectorsHold() throws IOException {
        JsonNode vectors = new ObjectMapper()
                .readTree(
                        TestServer.CHECKOUT.resolve("test/vectors/codecs.json").toFile());
        for (JsonNode vector : vectors.required("int64")) {
            assertBytes(Codecs.int64(), Long.valueOf(vector.get("value").asText()), vector);
        }
        for (JsonNode vector : vectors.required("timestamp")) {
            assertBytes(Codecs.timestamp(), Instant.parse(vector.get("value").asText()), vector);
        }
        for (JsonNode vector : vectors.required("strings")) {
            String text = vector.asText();
            assertThat(roundTrip(Codecs.string(), text)).isEqualTo(text);
            assertThat(roundTrip(ANY, Map.of(text, text))).isEqualTo(Map.of(text, text));
            assertThat(Bytes.of(text)).hasToString(text);
        }
    }

    @Test
    void timesAndTextAreNotRepaired() throws IOException {
        assertUnwritable(Codecs.timestamp(), Instant.ofEpochSecond(0, 1), "truncatedTo");
        assertUnwritable(Codecs.timestamp(), Instant.ofEpochSecond(Instant.MAX.getEpochSecond()), "does not fit");
        assertUnreadable(Codecs.int64(), "5", "takes 8 bytes");
        for (Codec<?> codec : List.of(Codecs.string(), ANY)) {
            for (String hex : List.of("22ff22", "22eda08022", "22c08022")) {
                assertThatThrownBy(() -> codec.decode(HexFormat.of().parseHex(hex)))
                        .hasMessageContaining("not UTF-8");
            }
        }
        assertUnwritable(ANY, Map.of("a", List.of("", "\ud800")), "/a/1 has a lone surrogate");
        assertUnwritable(ANY, Map.of("\ud800", 1), "lone surrogate");
        assertThat(read(ANY, "\"\\ud800\"")).isEqualTo("\ud800");
    }

    @Test
    void jsonRefusesWhatWouldNotComeBack() {
        assertUnwritable(ANY, Map.of("a", Set.of(1)), "/a is a Set");
        assertUnwritable(ANY, List.of(Map.of(404, 1)), "/0/404 has a key that is a java.lang.Integer");
        assertUnwritable(ANY, List.of(1, 5L), "/1 is a java.lang.Long");
        assertUnwritable(ANY, Map.of("a", new BigDecimal("0.1234567890123456789")), "/a is a java.math.BigDecimal");
        assertUnwritable(ANY, Map.of("a", new byte[1]), "/a is a byte[]");
        assertUnwritable(ANY, Map.of("a", new double[] {1, Double.NaN}), "/a/1 is NaN");
        assertUnwritable(Codecs.json(Bean.class), new SubBean(), "SubBean");
        assertUnwritable(Codecs.json(Timestamp.class), Timestamp.from(Instant.ofEpochSecond(0, 1)), "changed");
        Secretive secretive = new Secretive();
        secretive.hidden = 1;
        assertUnwritable(Codecs.json(Secretive[].class), new Secretive[] {secretive}, "/0/hidden");
    }

    @Test
    void jsonRefusesWhatReadingWouldChange() {
        for (Codec<Row> codec : List.of(Codecs.json(Row.class), Codecs.json(new ObjectMapper(), Row.class))) {
            for (String field : List.of(
                    "count:null",
                    "count:\"5\"",
                    "count:\"\"",
                    "count:1.5",
                    "count:9223372036854775808",
                    "ratio:9007199254740993",
                    "ratio:1e999",
                    "ratio:1e-999",
                    "ratio:\"NaN\"",
                    "name:5",
                    "name:true",
                    "flag:1",
                    "flag:\"true\"",
                    "flag:null",
                    "ids:[1,1]",
                    "ids:[1,\"2\"]",
                    "day:1",
                    "small:200",
                    "count:1,\"count\":2")) {
                String[] parts = field.split(":", 2);
                assertUnreadable(codec, "{\"" + parts[0] + "\":" + parts[1] + "}", parts[0]);
            }
        }
        assertUnreadable(ANY, "{\"a\":[1e999]}", "/a/0");
        assertUnreadable(Codecs.json(float.class), "16777217", "would be read as");
    }

    @Test
    void ordinaryJsonPasses() throws IOException {
        Bean bean = new Bean();
        bean.cached = 1;
        Rich rich = new Rich(
                new byte[] {1},
                Map.of(404, List.of(new BigDecimal("1.10"))),
                UUID.randomUUID(),
                new Date(5),
                Set.of(bean),
                new AtomicLong(7),
                0.1f,
                1L << 60);
        assertThat(roundTrip(Codecs.json(Rich.class), rich))
                .usingRecursiveComparison()
                .ignoringFields("beans.cached")
                .isEqualTo(rich);
        JsonNode tree = JsonNodeFactory.instance.objectNode().put("a", 5L).put("b", 0.1f);
        assertThat(roundTrip(Codecs.json(JsonNode.class), tree)).hasToString(tree.toString());

        assertThat(read(Codecs.json(Row.class), "{ \"ids\": [9, 1, 5], \"ratio\": 2, \"name\": null }"))
                .isEqualTo(new Row(0, 2, null, false, Set.of(1L, 5L, 9L), null, (byte) 0));
        assertThat(read(
                        Codecs.json(new TypeReference<Set<Double>>() {}),
                        "[3, 0.10000000000000001, 1152921504606847000, 2e23]"))
                .containsOnly(3.0, 0.1, 0x1p60, 2e23);
        assertThat(read(Codecs.json(Date.class), "\"1970-01-01T00:00:00.005Z\""))
                .isEqualTo(new Date(5));
        assertThat(read(Codecs.json(Bean.class), "{\"name\":\"b\",\"dropped\":1}").name)
                .isEqualTo("b");
        assertThat(read(ANY, "9007199254740993")).isEqualTo(9007199254740993L);
    }

    private static <T> void assertBytes(Codec<T> codec, T value, JsonNode vector) throws IOException {
        assertThat(codec.encode(value))
                .isEqualTo(HexFormat.of().parseHex(vector.get("hex").asText()));
        assertThat(roundTrip(codec, value)).isEqualTo(value);
    }

    private static <T> void assertUnwritable(Codec<T> codec, T value, String message) {
        assertThatThrownBy(() -> codec.encode(value), message).hasMessageContaining(message);
    }

    private static void assertUnreadable(Codec<?> codec, String stored, String message) {
        assertThatThrownBy(() -> read(codec, stored), stored).hasMessageContaining(message);
    }

    private static <T> T roundTrip(Codec<T> codec, T value) throws IOException {
        return codec.decode(codec.encode(value));
    }

    private static <T> T read(Codec<T> codec, String stored) throws IOException {
        return codec.decode(stored.getBytes(UTF_8));
    }
}
