package ebbstore.client.worker;

/** Names a side output, and gives its values a type. */
public record OutputTag<X>(String name) {
    public OutputTag {
        if (name.isEmpty()) {
            throw new IllegalArgumentException("A side output needs a name.");
        }
    }
}
