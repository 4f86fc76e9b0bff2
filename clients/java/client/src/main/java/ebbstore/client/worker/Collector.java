package ebbstore.client.worker;

/** A handler's main output. */
public interface Collector<O> {
    /** Emits a copy of the value, so the handler is free to change it afterwards. */
    void collect(O value);
}
