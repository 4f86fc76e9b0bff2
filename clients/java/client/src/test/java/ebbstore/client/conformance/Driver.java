package ebbstore.client.conformance;

import ebbstore.client.AtomicOperations;
import ebbstore.client.Batch;
import ebbstore.client.Bytes;
import ebbstore.client.ClientOptions;
import ebbstore.client.EbbClient;
import ebbstore.client.Event;
import ebbstore.client.KeyContext;
import ebbstore.client.OpenOptions;
import ebbstore.client.Operations;
import ebbstore.client.Owner;
import ebbstore.client.RestoreOptions;
import ebbstore.client.StateDeclaration;
import ebbstore.client.Store;
import ebbstore.client.TestServer;
import ebbstore.client.TimeDomain;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Takes one scenario's steps to a real server. */
final class Driver implements AutoCloseable {
    private final TestServer server;
    private final String storePrefix;
    private final EbbClient client;
    private final Map<String, Step> declared = new HashMap<>();
    private final Map<String, Store> stores = new HashMap<>();
    private final Map<String, Owner> sessions = new HashMap<>();
    private final Map<String, List<Event>> polls = new ConcurrentHashMap<>();
    private final Map<String, byte[]> snapshots = new HashMap<>();

    Driver(TestServer server, String storePrefix) {
        this.server = server;
        this.storePrefix = storePrefix;
        client = EbbClient.connect(
                server.address(),
                ClientOptions.newBuilder()
                        .setConnectTimeout(Duration.ofSeconds(30))
                        .build());
    }

    Object perform(Step step) throws IOException {
        String store = storeOf(step);
        String state = step.text("state", "s");
        return Results.of(
                switch (step.verb()) {
                    case "open" -> open(step);
                    case "claim" -> claim(step, optionsOf(step));
                    case "resume" ->
                        claim(step, optionsOf(step).resuming(sessionOf(step).ownerId()));
                    case "close" -> sessionOf(step).release().join();
                    case "batch" -> batch(step);
                    case "scan" ->
                        Results.ofScan(
                                stores
                                        .get(store)
                                        .scan(descriptorOf(state), Bytes.of(step.text("prefix", "")))
                                        .stream());
                    case "describe" -> client.admin().describeStore(store).join();
                    case "sweep" -> client.admin().sweep(store).join();
                    case "dropState" -> client.admin().dropState(store, state).join();
                    case "snapshot" -> snapshot(step);
                    case "restore" -> restore(step);
                    case "restart" -> restart();
                    case "position" ->
                        step.has("as") ? start(sessionOf(step), step).join() : batch(step, List.of(step));
                    default ->
                        start(step.has("as") ? sessionOf(step) : stores.get(store), step)
                                .join();
                });
    }

    Void open(Step step) {
        if (step.flag("readOnly")) {
            client.openReadOnly(storeOf(step), descriptorsOf(step)).join();
            return null;
        }
        stores.put(
                storeOf(step),
                client.open(storeOf(step), optionsOf(step), descriptorsOf(step)).join());
        remember(step);
        return null;
    }

    @Override
    public void close() {
        client.close();
    }

    private CompletableFuture<?> start(Operations target, Step step) {
        KeyContext key = target.key(step.text("key", "k")).inNamespace(step.text("namespace", ""));
        TimeDomain domain =
                step.text("domain", "processing").equals("event") ? TimeDomain.EVENT_TIME : TimeDomain.PROCESSING_TIME;
        long timeMs = step.number("time");
        String input = step.text("input", "");
        String state = step.text("state", "s");
        return switch (step.verb()) {
            case "clock" -> target.setClock(timeMs);
            case "watermark" -> step.flag("idle") ? target.markIdle(input) : target.advanceWatermark(input, timeMs);
            case "setTimer" -> key.registerTimer(domain, timeMs);
            case "deleteTimer" -> key.deleteTimer(domain, timeMs);
            case "poll" ->
                target.pollEvents(step.count("limit")).thenApply(due -> {
                    polls.put(step.text("save", "last"), due.events());
                    return Results.ofEvents(due.events(), this::descriptorOf);
                });
            case "ack" -> target.ackEvents(polls.get(step.text("saved", "last")));
            case "position" ->
                step.has("expected")
                        ? ((AtomicOperations) target)
                                .setPosition(step.text("source"), step.number("offset"), step.number("expected"))
                        : ((AtomicOperations) target).setPosition(step.text("source"), step.number("offset"));
            case "commit" -> ((Owner) target).commit();
            case "rollback" -> ((Owner) target).rollback();
            default -> StateSteps.start(target, step, state, declared.get(state));
        };
    }

    private List<?> batch(Step step) {
        return batch(step, step.steps());
    }

    private List<?> batch(Step outer, List<Step> steps) {
        AtomicOperations target =
                outer.has("as") ? sessionOf(outer) : stores.get(storeOf(outer)).newBatch();
        List<CompletableFuture<?>> results = new ArrayList<>();
        steps.forEach(step -> results.add(start(target, step)));
        if (target instanceof Batch batch) {
            batch.execute().join();
        }
        return results.stream().map(CompletableFuture::join).toList();
    }

    private Owner claim(Step step, OpenOptions options) {
        sessions.put(
                step.text("as"),
                client.own(storeOf(step), options, descriptorsOf(step)).join());
        stores.put(storeOf(step), client.open(storeOf(step)).join());
        remember(step);
        return sessionOf(step);
    }

    private Void snapshot(Step step) {
        ByteArrayOutputStream file = new ByteArrayOutputStream();
        client.snapshot(storeOf(step), file).join();
        snapshots.put(step.text("save", "last"), file.toByteArray());
        return null;
    }

    private Void restore(Step step) {
        RestoreOptions options =
                step.flag("replace") ? RestoreOptions.defaults().replacing() : RestoreOptions.defaults();
        client.restore(storeOf(step), new ByteArrayInputStream(snapshots.get(step.text("saved", "last"))), options)
                .join();
        stores.put(storeOf(step), client.open(storeOf(step)).join());
        return null;
    }

    private Void restart() throws IOException {
        server.kill();
        server.start();
        return null;
    }

    private OpenOptions optionsOf(Step step) {
        OpenOptions options = step.flag("update") ? OpenOptions.defaults().updating() : OpenOptions.defaults();
        boolean needsOptions = step.has("inputs") || !stores.containsKey(storeOf(step));
        return needsOptions
                ? options.withManualClock()
                        .withWatermarkInputs(step.texts("inputs").toArray(String[]::new))
                : options;
    }

    private static StateDeclaration<?, ?>[] descriptorsOf(Step step) {
        return step.fields()
                .path("states")
                .propertyStream()
                .map(state -> Descriptors.of(state.getKey(), new Step(state.getValue())))
                .toArray(StateDeclaration<?, ?>[]::new);
    }

    private void remember(Step step) {
        step.fields().path("states").forEachEntry((name, state) -> declared.put(name, new Step(state)));
    }

    private StateDeclaration<?, ?> descriptorOf(String state) {
        return Descriptors.of(state, declared.get(state));
    }

    private Owner sessionOf(Step step) {
        return sessions.get(step.text("as"));
    }

    private String storeOf(Step step) {
        return storePrefix + "-" + step.text("store", "main");
    }
}
