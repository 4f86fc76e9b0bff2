package ebbstore.client.worker;

import java.util.List;

/** Takes a transaction's outputs just before it commits, so it gets each at least once. */
@FunctionalInterface
public interface Sink<O> {
    /** Must return only once the outputs are safe. What it throws ends the run. */
    void write(List<Output<O>> outputs) throws Exception;
}
