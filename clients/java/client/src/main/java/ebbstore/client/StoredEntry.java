package ebbstore.client;

import com.google.protobuf.ByteString;
import java.util.Optional;

/** An entry of any state. It is decoded when asked for, so that one bad value cannot block the others. */
public final class StoredEntry {
    private final String state;
    private final Bytes namespace;
    private final ebbstore.v1.Entry entry;

    StoredEntry(String state, ByteString namespace, ebbstore.v1.Entry entry) {
        this.state = state;
        this.namespace = new Bytes(namespace);
        this.entry = entry;
    }

    public String state() {
        return state;
    }

    public Bytes namespace() {
        return namespace;
    }

    /** Empty if it belongs to another state. */
    public <T> Optional<Entry<T>> as(StateDeclaration<?, T> descriptor) {
        return descriptor.getName().equals(state) ? Optional.of(descriptor.entryOf(entry)) : Optional.empty();
    }
}
