package ebbstore.client;

import java.util.Optional;

/** A closed window of any state. Its content is decoded when asked for, so that one bad value cannot block the others. */
public final class ClosedWindow {
    private final Bytes namespace;
    private final ebbstore.v1.ClosedWindow message;

    ClosedWindow(Bytes namespace, ebbstore.v1.ClosedWindow message) {
        this.namespace = namespace;
        this.message = message;
    }

    public String state() {
        return message.getState();
    }

    public Bytes namespace() {
        return namespace;
    }

    public TimeWindow bounds() {
        return TimeWindow.of(message.getBounds());
    }

    /** A write within the allowed lateness has fired it. It replaces what earlier events said about its time. */
    public boolean isLate() {
        return message.getLate();
    }

    /** The aggregate, or the list's elements in time order. Empty if the window belongs to another state. */
    public <R> Optional<R> as(WindowedStateDescriptor<?, ?, R, ?> descriptor) {
        return descriptor.getName().equals(state())
                ? Optional.of(descriptor.resultOf(message.getEntriesList()))
                : Optional.empty();
    }
}
