package ebbstore.client.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import ebbstore.client.EbbException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;

/** Holds a step's result against what its scenario wants. */
final class Judge {
    private static final ObjectMapper MAPPER = new ObjectMapper();

    private Judge() {}

    static void check(Step step, Callable<Object> perform) throws Exception {
        if (step.has("error")) {
            assertThatThrownBy(perform::call).matches(thrown -> EbbException.hasReason(thrown, step.text("error")));
        } else {
            check(step, MAPPER.<JsonNode>valueToTree(perform.call()));
        }
    }

    private static void check(Step step, JsonNode result) {
        List<Step> inner = step.steps();
        for (int index = 0; index < inner.size(); index++) {
            check(inner.get(index), result.get(index));
        }
        if (step.has("want")) {
            assertThat(matches(result, step.fields().get("want")))
                    .as("The result %s matches", result)
                    .isTrue();
        } else if (Set.of("put", "append", "replace").contains(step.verb())) {
            assertThat(result.asText()).isEqualTo("stored");
        } else {
            assertThat(result.asText()).isNotEqualTo("late");
        }
    }

    private static boolean matches(JsonNode result, JsonNode want) {
        if (want.isNull()) {
            return result.isNull() || result.isMissingNode();
        }
        if (want.isArray()) {
            return result.isArray()
                    && result.size() == want.size()
                    && IntStream.range(0, want.size()).allMatch(index -> matches(result.get(index), want.get(index)));
        }
        if (want.isObject()) {
            return result.isObject()
                    && want.propertyStream().allMatch(field -> matches(result.path(field.getKey()), field.getValue()));
        }
        if (want.isIntegralNumber() && result.isIntegralNumber()) {
            return want.asLong() == result.asLong();
        }
        return want.isNumber() && result.isNumber()
                ? Math.abs(want.asDouble() - result.asDouble()) <= 1e-9
                : want.equals(result);
    }
}
