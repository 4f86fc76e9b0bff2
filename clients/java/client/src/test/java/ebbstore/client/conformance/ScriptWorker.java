package ebbstore.client.conformance;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import ebbstore.client.Bytes;
import ebbstore.client.Codecs;
import ebbstore.client.EbbClient;
import ebbstore.client.EbbException;
import ebbstore.client.worker.HandlerException;
import ebbstore.client.worker.Input;
import ebbstore.client.worker.Job;
import ebbstore.client.worker.Output;
import ebbstore.client.worker.Sink;
import ebbstore.client.worker.Source;
import ebbstore.client.worker.SourceRecord;
import ebbstore.client.worker.Worker;
import ebbstore.client.worker.WorkerBuilder;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;

/** The script worker that test/workers/README.md describes. {@link ScriptFunction} has its handlers. */
public final class ScriptWorker {
    private static final ObjectMapper JSON = new ObjectMapper();

    private ScriptWorker() {}

    public static void main(String[] arguments) throws IOException {
        BufferedReader lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        Worker<List<String>> worker = null;
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
            JsonNode command = JSON.readTree(line);
            if (command.isObject()) {
                worker = start(command);
            } else if (worker != null) {
                worker.stop();
            }
        }
        System.exit(0);
    }

    private static Worker<List<String>> start(JsonNode run) {
        EbbClient client = EbbClient.connect(run.get("address").asText());
        Worker<List<String>> worker = workerFor(client, run);
        new Thread(() -> {
                    Map<String, Object> failure = null;
                    try (client) {
                        work(worker, run.path("drain"));
                    } catch (RuntimeException | InterruptedException error) {
                        failure = describe(error);
                    }
                    print(Collections.singletonMap("end", failure));
                })
                .start();
        return worker;
    }

    private static void work(Worker<?> worker, JsonNode drain) throws InterruptedException {
        switch (drain.asText()) {
            case "" -> worker.run();
            case "present" -> worker.drain();
            case "all" -> worker.drainAll();
            default -> worker.drainTo(drain.asLong());
        }
    }

    private static Worker<List<String>> workerFor(EbbClient client, JsonNode run) {
        ScriptFunction function = new ScriptFunction(run);
        List<Input<JsonNode, JsonNode>> inputs =
                run.get("inputs").valueStream().map(ScriptWorker::inputOf).toList();
        Job<List<String>> job = Job.of(inputs.get(0), function);
        inputs.stream().skip(1).forEach(input -> job.connect(input, function::processElement));
        for (int index = 0; index < inputs.size(); index++) {
            JsonNode spec = run.get("inputs").get(index);
            if (spec.has("onLate")) {
                job.onLate(inputs.get(index), function.lateHandler(spec.get("onLate")));
            }
        }
        duration(run, "watermarkStepMs").ifPresent(job::withWatermarkStep);

        WorkerBuilder<List<String>> builder = Worker.newBuilder(
                        client, run.get("store").asText(), job)
                .setSink(sink("", run.path("sinkBlocksMs").asLong()))
                .setSink(ScriptFunction.SIDE, sink("side", 0))
                .onCommit(positions -> print(Map.of("commit", positions)));
        for (int index = 0; index < inputs.size(); index++) {
            builder.setSource(inputs.get(index), sourceOf(run.get("inputs").get(index)));
        }
        run.optional("concurrency").map(JsonNode::asInt).ifPresent(builder::setConcurrency);
        run.optional("commitRecords").map(JsonNode::asInt).ifPresent(builder::setCommitRecords);
        duration(run, "commitEveryMs").ifPresent(builder::setCommitEvery);
        duration(run, "handlerTimeoutMs").ifPresent(builder::setHandlerTimeout);
        run.path("renamed").forEachEntry((oldName, newName) -> builder.renamed(oldName, newName.asText()));
        run.path("retired").forEach(name -> builder.retired(name.asText()));
        return (run.path("update").asBoolean() ? builder.updating() : builder).build();
    }

    private static Input<JsonNode, JsonNode> inputOf(JsonNode spec) {
        Input<JsonNode, JsonNode> input = Input.of(spec.get("name").asText(), record -> {
            if (record.path("unreadable").asBoolean()) {
                throw new IOException("Unreadable on purpose.");
            }
            return record.path("skip").asBoolean() ? null : record;
        });
        if (spec.path("broadcast").asBoolean()) {
            input.broadcast();
        } else if (spec.get("records")
                .valueStream()
                .allMatch(record -> record.path("key").isIntegralNumber())) {
            input.keyByLong(record -> record.get("key").asLong());
        } else {
            input.keyBy(record -> record.path("key").asText(null));
        }
        if (spec.path("timed").asBoolean()) {
            input.withEventTime(
                    record -> record.required("time").decimalValue().longValueExact(),
                    Duration.ofMillis(spec.path("disorderMs").asLong()));
        }
        if (spec.path("ordered").asBoolean()) {
            input.ordered(Codecs.json(JsonNode.class));
        }
        duration(spec, "idleAfterMs").ifPresent(input::withIdleness);
        return input;
    }

    private static Source<JsonNode> sourceOf(JsonNode spec) {
        JsonNode records = spec.get("records");
        int batch = spec.path("batch").asInt(records.size());
        return (position, ctx) -> {
            for (int from = (int) position.orElse(0); from < records.size(); from += batch) {
                Thread.sleep(spec.path("pauseMs").asLong());
                ctx.collect(IntStream.range(from, Math.min(from + batch, records.size()))
                        .mapToObj(index -> new SourceRecord<>(index, records.get(index)))
                        .toList());
            }
            while (spec.path("live").asText().equals("polling")) {
                ctx.caughtUp();
            }
            if (spec.has("live")) {
                new CountDownLatch(1).await();
            }
        };
    }

    private static Sink<List<String>> sink(String name, long blocksMs) {
        return outputs -> {
            Thread.sleep(blocksMs);
            print(Map.of("sink", name, "outputs", outputs.stream().map(Line::of).toList()));
        };
    }

    record Line(String id, String key, List<String> value, Long timeMs) {
        static Line of(Output<List<String>> output) {
            return new Line(
                    output.id(),
                    output.key().map(Bytes::toString).orElse(null),
                    output.value(),
                    output.timeMs().isPresent() ? output.timeMs().getAsLong() : null);
        }
    }

    private static Map<String, Object> describe(Exception error) {
        Map<String, Object> failure = new HashMap<>();
        failure.put("message", error.getMessage());
        if (error instanceof HandlerException handler) {
            failure.put("reason", "HANDLER");
            handler.input().ifPresent(input -> failure.put("input", input));
            handler.offset().ifPresent(offset -> failure.put("offset", offset));
        } else {
            failure.put(
                    "reason", EbbException.in(error).map(EbbException::reason).orElse(error.toString()));
        }
        return failure;
    }

    static Optional<Duration> duration(JsonNode spec, String field) {
        return spec.optional(field).map(ms -> Duration.ofMillis(ms.asLong()));
    }

    private static void print(Map<String, ?> line) {
        System.out.writeBytes((JSON.valueToTree(line) + "\n").getBytes(StandardCharsets.UTF_8));
        System.out.flush();
    }
}
