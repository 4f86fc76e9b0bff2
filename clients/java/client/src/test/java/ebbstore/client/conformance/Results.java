package ebbstore.client.conformance;

import ebbstore.client.Bytes;
import ebbstore.client.Clocks;
import ebbstore.client.ClosedWindow;
import ebbstore.client.Entry;
import ebbstore.client.Event;
import ebbstore.client.KeyedEntry;
import ebbstore.client.Outcome;
import ebbstore.client.Owner;
import ebbstore.client.StateDeclaration;
import ebbstore.client.StoreInfo;
import ebbstore.client.TimeDomain;
import ebbstore.client.TimeWindow;
import ebbstore.client.WindowedStateDescriptor;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.stream.Stream;

/** The client's results in the scenarios' vocabulary. */
final class Results {
    private Results() {}

    static Object of(Object result) {
        if (result instanceof Optional<?> optional) {
            return optional.map(Results::of).orElse(null);
        } else if (result instanceof Outcome outcome) {
            return outcome.name().toLowerCase(Locale.ROOT);
        } else if (result instanceof Entry<?> entry) {
            return fieldsOf(entry);
        } else if (result instanceof Map.Entry<?, ?> pair) {
            return List.of(pair.getKey(), pair.getValue());
        } else if (result instanceof List<?> items) {
            return items.stream().map(Results::of).toList();
        } else if (result instanceof Clocks clocks) {
            return fields(
                    "watermark",
                    clocks.watermarkMs(),
                    "eventClock",
                    clocks.eventClockMs(),
                    "eventsDue",
                    clocks.eventsDue());
        } else if (result instanceof Owner owner) {
            return fields("epoch", owner.epoch(), "watermark", owner.watermarkMs(), "positions", owner.positions());
        } else if (result instanceof StoreInfo store) {
            Map<String, Long> entries = new HashMap<>();
            store.states().forEach((name, state) -> entries.put(name, state.entries()));
            return fields(
                    "entries",
                    entries,
                    "timers",
                    store.timers(),
                    "watermark",
                    store.watermarkMs(),
                    "eventClock",
                    store.eventClockMs(),
                    "positions",
                    store.positions(),
                    "epoch",
                    store.epoch());
        }
        return result;
    }

    static List<Map<String, Object>> ofScan(Stream<? extends KeyedEntry<?>> entries) {
        return entries.map(found -> located(fieldsOf(found.entry()), found.key(), found.namespace()))
                .sorted(by("key", "namespace"))
                .toList();
    }

    static List<Map<String, Object>> ofEvents(
            List<Event> events, Function<String, StateDeclaration<?, ?>> descriptors) {
        Comparator<Map<String, Object>> expiries = by("state", "key", "namespace", "mapKey")
                .thenComparing(fields -> (Long) fields.getOrDefault("expiresAt", 0L));
        return events.stream()
                .map(event -> located(fieldsOf(event, descriptors), event.key(), event.namespace()))
                .sorted(by("domain")
                        .thenComparing(
                                (first, second) -> first.containsKey("domain") ? 0 : expiries.compare(first, second)))
                .toList();
    }

    private static Map<String, Object> fieldsOf(Event event, Function<String, StateDeclaration<?, ?>> descriptors) {
        if (event instanceof Event.Timer timer) {
            return fields(
                    "domain", timer.domain() == TimeDomain.EVENT_TIME ? "event" : "processing", "time", timer.timeMs());
        }
        if (event instanceof Event.Window closed) {
            ClosedWindow window = closed.window();
            Object value = window.as((WindowedStateDescriptor<?, ?, ?, ?>) descriptors.apply(window.state()))
                    .orElseThrow();
            return bounded(fields("state", window.state(), "value", value, "late", window.isLate()), window.bounds());
        }
        var stored = ((Event.Expiry) event).entry();
        Map<String, Object> fields =
                fieldsOf(stored.as(descriptors.apply(stored.state())).orElseThrow());
        fields.put("state", stored.state());
        return fields;
    }

    private static Map<String, Object> fieldsOf(Entry<?> entry) {
        Map<String, Object> fields = fields(
                "value",
                entry.value(),
                "timestamp",
                entry.timestampMs(),
                "expiresAt",
                entry.expiresAtMs(),
                "asOf",
                entry.asOfMs());
        entry.window().ifPresent(window -> bounded(fields, window));
        if (entry.value() instanceof Map.Entry<?, ?> pair) {
            fields.putAll(fields("mapKey", pair.getKey(), "value", pair.getValue()));
        }
        return fields;
    }

    private static Map<String, Object> bounded(Map<String, Object> fields, TimeWindow window) {
        fields.putAll(fields("start", window.startMs(), "end", window.endMs()));
        return fields;
    }

    private static Map<String, Object> located(Map<String, Object> fields, Bytes key, Bytes namespace) {
        fields.putAll(fields("key", key.toString(), "namespace", namespace.toString()));
        return fields;
    }

    private static Comparator<Map<String, Object>> by(String... names) {
        return Comparator.comparing(
                fields -> Stream.of(names)
                        .map(name -> (String) fields.getOrDefault(name, ""))
                        .toArray(String[]::new),
                Arrays::compare);
    }

    private static Map<String, Object> fields(Object... namesAndValues) {
        Map<String, Object> fields = new HashMap<>();
        for (int index = 0; index < namesAndValues.length; index += 2) {
            Object value = namesAndValues[index + 1];
            fields.put(
                    (String) namesAndValues[index],
                    value instanceof OptionalLong time ? (time.isPresent() ? time.getAsLong() : null) : value);
        }
        return fields;
    }
}
