package ebbstore.client.conformance;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;

/** A step of a scenario, or another of its mappings. */
record Step(JsonNode fields) {
    String verb() {
        return text("do");
    }

    boolean has(String field) {
        return fields.has(field);
    }

    String text(String field) {
        return text(field, null);
    }

    String text(String field, String fallback) {
        return fields.path(field).asText(fallback);
    }

    long number(String field) {
        return fields.path(field).asLong();
    }

    int count(String field) {
        return fields.path(field).asInt();
    }

    boolean flag(String field) {
        return fields.path(field).asBoolean();
    }

    List<String> texts(String field) {
        return fields.path(field).valueStream().map(JsonNode::asText).toList();
    }

    List<Step> steps() {
        return fields.path("steps").valueStream().map(Step::new).toList();
    }
}
