package ebbstore.client;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.core.JsonPointer;
import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.math.BigDecimal;
import java.util.Collection;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Finds what JSON loses of a value, by comparing the value with what comes back. Where {@code equals} finds them
 * different it compares their parts, since arrays and many classes have no {@code equals} of their own.
 */
final class ValueComparison {
    /** The objects that are being compared, so that a reference back to one of them ends the search. */
    private final Set<Object> ancestors = Collections.newSetFromMap(new IdentityHashMap<>());

    private ValueComparison() {}

    static void check(Object given, Object back) throws IOException {
        if (!Objects.deepEquals(given, back)) {
            Optional<String> loss = new ValueComparison().lossIn(given, back, JsonPointer.empty());
            if (loss.isPresent()) {
                throw new IOException(loss.get());
            }
        }
    }

    private Optional<String> lossIn(Object given, Object back, JsonPointer path) {
        if (Objects.deepEquals(given, back)) {
            return Optional.empty();
        }
        if (given == null || back == null || !kindOf(given).equals(kindOf(back))) {
            return loss(
                    path,
                    "is " + kindOf(given) + ", and would come back as " + kindOf(back)
                            + ". Declare its exact type, and let Jackson see it.");
        }
        if (given instanceof Map<?, ?> map) {
            return lossInMap(map, (Map<?, ?>) back, path);
        }
        if (given instanceof Set<?> set) {
            return lossInSet(set, (Set<?>) back, path);
        }
        if (given instanceof Collection<?> || given.getClass().isArray()) {
            return lossInList(elementsOf(given), elementsOf(back), path);
        }
        if (!(given instanceof JsonNode) && Fields.areOpen(given.getClass())) {
            return lossInFields(given, back, path);
        }
        // Some of the JDK's classes, such as AtomicLong, show their content only as text.
        boolean isSame = given instanceof JsonNode tree
                ? tree.equals(ValueComparison::compareLeaves, (JsonNode) back)
                : !hasEquals(given) && given.toString().equals(back.toString());
        return isSame ? Optional.empty() : changed(path);
    }

    private Optional<String> lossInMap(Map<?, ?> given, Map<?, ?> back, JsonPointer path) {
        for (Map.Entry<?, ?> entry : given.entrySet()) {
            JsonPointer place = path.appendProperty(String.valueOf(entry.getKey()));
            Optional<String> loss = back.containsKey(entry.getKey())
                    ? lossIn(entry.getValue(), back.get(entry.getKey()), place)
                    : loss(
                            place,
                            "has a key that is " + kindOf(entry.getKey())
                                    + ", under which it would not come back. Declare the type of the map's keys.");
            if (loss.isPresent()) {
                return loss;
            }
        }
        return given.size() == back.size() ? Optional.empty() : changed(path);
    }

    private Optional<String> lossInSet(Set<?> given, Set<?> back, JsonPointer path) {
        boolean isSame = given.size() == back.size()
                && given.stream()
                        .allMatch(element -> back.contains(element)
                                || back.stream()
                                        .anyMatch(other ->
                                                lossIn(element, other, path).isEmpty()));
        return isSame
                ? Optional.empty()
                : lossInList(elementsOf(given), elementsOf(back), path).or(() -> changed(path));
    }

    private Optional<String> lossInList(List<?> given, List<?> back, JsonPointer path) {
        if (given.size() != back.size()) {
            return changed(path);
        }
        return IntStream.range(0, given.size())
                .mapToObj(index -> lossIn(given.get(index), back.get(index), path.appendIndex(index)))
                .flatMap(Optional::stream)
                .findFirst();
    }

    private Optional<String> lossInFields(Object given, Object back, JsonPointer path) {
        if (!ancestors.add(given)) {
            return Optional.empty();
        }
        Optional<String> loss = Fields.of(given.getClass()).stream()
                .filter(ValueComparison::isMeantToBeStored)
                .map(field -> lossIn(
                        Fields.read(field, given), Fields.read(field, back), path.appendProperty(field.getName())))
                .flatMap(Optional::stream)
                .findFirst();
        ancestors.remove(given);
        return loss;
    }

    private static boolean isMeantToBeStored(Field field) {
        return !Modifier.isTransient(field.getModifiers())
                && !field.isSynthetic()
                && !field.isAnnotationPresent(JsonIgnore.class);
    }

    /** Which class implements a collection or a tree makes no difference. */
    private static String kindOf(Object value) {
        if (value instanceof Map) {
            return "a Map";
        } else if (value instanceof Collection) {
            return value instanceof Set ? "a Set" : "a List";
        } else if (value instanceof JsonNode) {
            return "a JsonNode";
        }
        return value == null ? "null" : "a " + value.getClass().getTypeName();
    }

    private static List<?> elementsOf(Object sequence) {
        return sequence instanceof Collection<?> collection
                ? collection.stream().toList()
                : IntStream.range(0, Array.getLength(sequence))
                        .mapToObj(index -> Array.get(sequence, index))
                        .toList();
    }

    /** A tree is JSON itself, where a number has no type. */
    private static int compareLeaves(JsonNode given, JsonNode back) {
        if (given.isNumber() && back.isNumber()) {
            return new BigDecimal(given.asText()).compareTo(new BigDecimal(back.asText()));
        }
        return given.equals(back) ? 0 : 1;
    }

    private static boolean hasEquals(Object value) {
        try {
            return value.getClass().getMethod("equals", Object.class).getDeclaringClass() != Object.class;
        } catch (NoSuchMethodException impossible) {
            throw new AssertionError(impossible);
        }
    }

    private static Optional<String> changed(JsonPointer path) {
        return loss(
                path,
                "would come back changed. Let Jackson see all of it, or mark a field that need not be stored as transient or @JsonIgnore.");
    }

    private static Optional<String> loss(JsonPointer path, String fault) {
        return Optional.of(JsonComparison.describe(path) + " " + fault);
    }
}
