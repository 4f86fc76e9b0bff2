package ebbstore.client.worker;

import ebbstore.client.Bytes;
import ebbstore.client.Internals;
import ebbstore.v1.Emission;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;

/** Keeps the outputs of calls until the server has named and ordered them, and then gives them to the sinks. */
final class Delivery {
    static final String MAIN = "";

    record Emitted(Sink<?> sink, Bytes key, Object value) {}

    private final WorkerBuilder<?> settings;
    private final Requests requests;
    private final Map<Long, List<Emitted>> byCall = new ConcurrentHashMap<>();
    private List<Emission> emissions = new ArrayList<>();

    Delivery(WorkerBuilder<?> settings, Requests requests) {
        this.settings = settings;
        this.requests = requests;
    }

    Sink<?> sinkOf(String name) {
        Sink<?> sink = settings.sinks.computeIfAbsent(name, settings.missingSink);
        if (sink == null) {
            String output = name.equals(MAIN) ? "The main output" : "Side output \"" + name + "\"";
            throw new IllegalStateException(output + " has no sink. Give the worker one with setSink.");
        }
        return sink;
    }

    void keep(long call, List<Emitted> outputs) {
        if (!outputs.isEmpty()) {
            byCall.put(call, outputs);
        }
    }

    void add(List<Emission> more) {
        emissions.addAll(more);
    }

    /** Takes the emissions so far, and returns the action that writes their outputs. */
    Callbacks.Action take() {
        List<Emission> taken = emissions;
        emissions = new ArrayList<>();
        return () -> write(taken);
    }

    @SuppressWarnings("unchecked") // A sink has the type of its job or its tag, as do the values emitted to it.
    private void write(List<Emission> taken) throws Exception {
        Map<Sink<?>, List<Output<Object>>> bySink = new LinkedHashMap<>();
        for (Emission emission : taken) {
            int index = emission.getFirstIndex();
            OptionalLong timeMs = Internals.optional(emission.hasTimeMs(), emission.getTimeMs());
            for (Emitted emitted : byCall.remove(emission.getCall())) {
                String id = settings.store + "/" + emission.getId() + "#" + index++;
                bySink.computeIfAbsent(emitted.sink(), sink -> new ArrayList<>())
                        .add(new Output<>(id, Optional.ofNullable(emitted.key()), emitted.value(), timeMs));
            }
        }
        for (Map.Entry<Sink<?>, List<Output<Object>>> batch : bySink.entrySet()) {
            Sink<Object> sink = (Sink<Object>) batch.getKey();
            if (sink instanceof TransactionalSink<Object> transactional) {
                OutboxBatches.write(
                        transactional, batch.getValue(), bytes -> requests.send(request -> request.addOutbox(bytes)));
            } else {
                sink.write(batch.getValue());
            }
        }
    }
}
