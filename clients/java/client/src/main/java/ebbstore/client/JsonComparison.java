package ebbstore.client;

import com.fasterxml.jackson.core.JsonPointer;
import com.fasterxml.jackson.core.io.NumberOutput;
import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Finds what reading has changed, by comparing stored JSON with the JSON of the value that was read from it. It lets
 * pass what a type does on purpose: another format for a date, a default for null, a field that it ignores.
 */
final class JsonComparison {
    /** The strings that Jackson turns into a number, a boolean or null without being asked to. */
    private static final Pattern COERCIBLE =
            Pattern.compile("(?i)\\s*(|null|true|false|[-+]?[\\d.]+(e[-+]?\\d+)?)\\s*");

    private JsonComparison() {}

    static void check(JsonNode stored, JsonNode read) throws IOException {
        Optional<String> change = changeIn(stored, read, JsonPointer.empty());
        if (change.isPresent()) {
            throw new IOException(change.get() + " Declare a type that holds it.");
        }
    }

    /** Names a part of a value, at the start of a sentence. */
    static String describe(JsonPointer path) {
        return path.matches() ? "The value" : "The part at " + path;
    }

    private static Optional<String> changeIn(JsonNode stored, JsonNode read, JsonPointer path) {
        if (stored.equals(read) || read.isMissingNode()) {
            return Optional.empty();
        }
        if (stored.isObject()) {
            return stored.propertyStream()
                    .flatMap(field ->
                            changeIn(field.getValue(), read.path(field.getKey()), path.appendProperty(field.getKey()))
                                    .stream())
                    .findFirst();
        }
        if (stored.isArray()) {
            return read.isArray() ? changeInArray(stored, read, path) : Optional.empty();
        }
        return isKept(stored, read)
                ? Optional.empty()
                : Optional.of(describe(path) + " is " + stored + ", and would be read as " + read + ".");
    }

    /** A set has an order of its own, so each element may match any other. */
    private static Optional<String> changeInArray(JsonNode stored, JsonNode read, JsonPointer path) {
        if (stored.size() != read.size()) {
            return Optional.of(describe(path) + " has " + stored.size() + " elements, and would be read with "
                    + read.size() + ".");
        }
        Map<JsonNode, Integer> unmatched = new HashMap<>();
        read.forEach(element -> unmatched.merge(element, 1, Integer::sum));
        List<Integer> changed = new ArrayList<>();
        for (int index = 0; index < stored.size(); index++) {
            if (unmatched.merge(stored.get(index), -1, Integer::sum) < 0) {
                changed.add(index);
            }
        }
        unmatched.values().removeIf(count -> count <= 0);
        for (int index : changed) {
            JsonNode element = stored.get(index);
            Optional<String> change = changeIn(element, read.get(index), path.appendIndex(index));
            if (change.isPresent()
                    && unmatched.keySet().stream()
                            .allMatch(other -> changeIn(element, other, path).isPresent())) {
                return change;
            }
        }
        return Optional.empty();
    }

    private static boolean isKept(JsonNode stored, JsonNode read) {
        if (read.isContainerNode()) {
            return true;
        }
        if (stored.isNumber()) {
            return read.isNumber() && isSameNumber(stored, read);
        }
        if (stored.isTextual()) {
            return read.isTextual() || !COERCIBLE.matcher(stored.textValue()).matches();
        }
        return stored.isNull() && read.isTextual() && !read.textValue().equals("\0");
    }

    /** A fraction may become the nearest double. An integer must stay itself. */
    private static boolean isSameNumber(JsonNode stored, JsonNode read) {
        BigDecimal exact = stored.decimalValue();
        double number = read.doubleValue();
        if (exact.compareTo(read.decimalValue()) == 0) {
            return true;
        }
        if (read.isIntegralNumber() || number == 0 || stored.doubleValue() != number) {
            return false;
        }
        // JavaScript writes a large double as an integer: its shortest digits, and then zeros.
        return !stored.isIntegralNumber()
                || exact.compareTo(new BigDecimal(number)) == 0
                || exact.compareTo(new BigDecimal(NumberOutput.toString(number, true))) == 0;
    }
}
