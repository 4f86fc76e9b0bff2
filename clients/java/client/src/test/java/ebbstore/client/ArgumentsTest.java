package ebbstore.client;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/** No argument is read after its call has returned. */
class ArgumentsTest extends WithServer {
    record Order(Instant time, List<Line> lines, Optional<Line> gift, Line[] spares, Map<String, Object> notes) {}

    static final class Line {
        int amount;

        Line(int amount) {
            this.amount = amount;
        }

        @Override
        public String toString() {
            return "x" + amount;
        }
    }

    static final class Describe implements AggregateFunction<Object, String, String> {
        @Override
        public String createAccumulator() {
            return "";
        }

        @Override
        public String add(Object term, String text) {
            return text
                    + (term instanceof Order order
                            ? List.of(order.time(), order.lines(), order.gift(), order.spares()[0], order.notes())
                            : term);
        }

        @Override
        public String getResult(String text) {
            return text;
        }
    }

    @Test
    void keysValuesAndBounds() {
        var blobs = new MapStateDescriptor<>("blobs", Codecs.bytes(), Codecs.bytes());
        Store store = client.open("copies", blobs).join();
        byte[] buffer = {1};
        MapState<byte[], byte[]> map = store.key(buffer).state(blobs);
        map.put(buffer, buffer);
        var range = map.range(buffer, null);
        buffer[0] = 2;
        assertThat(range.values().join()).singleElement().satisfies(entry -> {
            assertThat(entry.getKey()).containsExactly(1);
            assertThat(entry.getValue()).containsExactly(1);
        });
    }

    @Test
    void termsOfCustomFolds() throws Exception {
        var last = new ReducingStateDescriptor<>(
                "last", (stored, term) -> term, Codecs.json(new TypeReference<List<String>>() {}));
        var described = new AggregatingStateDescriptor<>("described", new Describe(), Codecs.string());
        try (Owner owner = client.own("terms", last, described).join()) {
            List<String> words = new ArrayList<>(List.of("a"));
            Line line = new Line(1);
            var tree = JsonNodeFactory.instance.arrayNode().add(1);
            var order = new Order(
                    Instant.EPOCH,
                    List.of(line),
                    Optional.of(line),
                    new Line[] {line},
                    new TreeMap<>(Map.of("tree", tree, "words", words)));
            server.signal("STOP");
            var reduced = owner.key("k").state(last).add(words);
            var aggregated = owner.key("k").state(described).add(order);
            words.add("b");
            line.amount = 2;
            tree.add(2);
            server.signal("CONT");
            assertThat(reduced.join()).hasValue(List.of("a"));
            assertThat(aggregated.join())
                    .hasValue("[1970-01-01T00:00:00Z, [x1], Optional[x1], x1, {tree=[1], words=[a]}]");

            assertThat(failure(
                            "INVALID_OPERATION", owner.key("k").state(described).add(List.of(words.stream()))))
                    .hasMessageContaining("cannot be copied");
            failure("INVALID_OPERATION", owner.commit());
        }
    }
}
