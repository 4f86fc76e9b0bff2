import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import com.fasterxml.jackson.databind.MappingIterator;
import com.fasterxml.jackson.databind.SequenceWriter;
import com.fasterxml.jackson.dataformat.csv.CsvMapper;
import com.fasterxml.jackson.dataformat.csv.CsvParser;
import com.fasterxml.jackson.dataformat.csv.CsvSchema;
import ebbstore.client.AggregatingStateDescriptor;
import ebbstore.client.ClosedWindow;
import ebbstore.client.EbbClient;
import ebbstore.client.EventTimeSessionWindows;
import ebbstore.client.Stats;
import ebbstore.client.WindowedAggregatingStateDescriptor;
import ebbstore.client.worker.Collector;
import ebbstore.client.worker.Input;
import ebbstore.client.worker.Job;
import ebbstore.client.worker.KeyedProcessFunction;
import ebbstore.client.worker.Rejection;
import ebbstore.client.worker.RuntimeContext;
import ebbstore.client.worker.Source;
import ebbstore.client.worker.SourceRecord;
import ebbstore.client.worker.WindowedAggregatingState;
import ebbstore.client.worker.Worker;
import java.io.File;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Sessions under disorder. A request that arrives out of order can join two visits, so they wait for the watermark. */
public final class Visits extends KeyedProcessFunction<Visits.Request, Visits.Visit> {
    private static final Duration PAUSE = Duration.ofSeconds(20);
    private static final WindowedAggregatingStateDescriptor<Double, Stats> VISIT =
            AggregatingStateDescriptor.stats("visit").window(EventTimeSessionWindows.withGap(PAUSE));

    private static final int BATCH_ROWS = 1024;
    private static final CsvMapper CSV = CsvMapper.builder()
            .enable(CsvParser.Feature.SKIP_EMPTY_LINES, CsvParser.Feature.TRIM_SPACES)
            .build();

    record Request(String visitor, long timeMs, long bytes) {
        static Request of(Map<String, String> row) {
            return new Request(
                    row.get("visitor"), Long.parseLong(row.get("time_ms")), Long.parseLong(row.get("bytes")));
        }
    }

    @JsonPropertyOrder({"visitor", "first_ms", "last_ms", "requests", "bytes"})
    record Visit(
            String visitor,
            @JsonProperty("first_ms") long firstMs,
            @JsonProperty("last_ms") long lastMs,
            long requests,
            long bytes) {}

    private WindowedAggregatingState<Double, Stats> visit;
    private volatile boolean hasRejected;

    @Override
    public void open(RuntimeContext runtime) {
        visit = runtime.getWindowedState(VISIT);
    }

    @Override
    public void processElement(Request request, Context ctx, Collector<Visit> out) {
        visit.add((double) request.bytes());
    }

    @Override
    public void onWindow(ClosedWindow window, Context ctx, Collector<Visit> out) {
        Stats bytes = window.as(VISIT).orElseThrow();
        long lastMs = window.bounds().endMs() - PAUSE.toMillis();
        out.collect(
                new Visit(ctx.getCurrentKey(), window.bounds().startMs(), lastMs, bytes.count(), (long) bytes.sum()));
    }

    @Override
    public void onRejected(Rejection rejection, Context ctx, Collector<Visit> out) {
        System.err.println("Row " + rejection.record().offset() + " was left out as " + rejection.reason() + ". "
                + rejection.message());
        hasRejected = true;
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        if (arguments.length != 3) {
            System.err.println("Usage: Visits NEW_STORE REQUESTS.csv VISITS.csv");
            System.exit(2);
        }
        var requests = Input.of("requests", Request::of)
                .keyBy(Request::visitor)
                .withEventTime(Request::timeMs, Duration.ofSeconds(60));
        Visits function = new Visits();
        // By id, since a replay after an outage can deliver a visit again.
        Map<String, Visit> visits = new HashMap<>();
        try (EbbClient client = EbbClient.connect(System.getenv().getOrDefault("EBBSTORE_ADDRESS", "127.0.0.1:7411"))) {
            if (!client.open(arguments[0]).join().positions().join().isEmpty()) {
                throw new IllegalArgumentException(
                        "Store " + arguments[0] + " has read a log already. Name a new one.");
            }
            Worker.newBuilder(client, arguments[0], Job.of(requests, function))
                    .setSource(requests, rowsOf(new File(arguments[1])))
                    .setSink(outputs -> outputs.forEach(output -> visits.put(output.id(), output.value())))
                    .onRetry(error -> System.err.println("Trying again after " + error))
                    .updating()
                    .build()
                    .drainAll();
        }
        try (SequenceWriter file =
                CSV.writer(CSV.schemaFor(Visit.class).withHeader()).writeValues(new File(arguments[2]))) {
            file.writeAll(visits.values().stream()
                    .sorted(Comparator.comparing(Visit::visitor).thenComparingLong(Visit::firstMs))
                    .toList());
        }
        System.exit(function.hasRejected ? 1 : 0);
    }

    /** A row's offset is its number, from 1. The worker passes over the rows below its position. */
    private static Source<Map<String, String>> rowsOf(File file) {
        return (position, ctx) -> {
            try (MappingIterator<Map<String, String>> rows = CSV.readerForMapOf(String.class)
                    .with(CsvSchema.emptySchema().withHeader())
                    .readValues(file)) {
                for (long offset = 1; rows.hasNext(); ) {
                    List<SourceRecord<Map<String, String>>> batch = new ArrayList<>();
                    while (batch.size() < BATCH_ROWS && rows.hasNext()) {
                        batch.add(new SourceRecord<>(offset++, rows.next()));
                    }
                    ctx.collect(batch);
                }
            }
        };
    }
}
