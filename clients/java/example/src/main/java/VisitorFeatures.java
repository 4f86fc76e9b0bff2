import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.MappingIterator;
import com.fasterxml.jackson.databind.SequenceWriter;
import com.fasterxml.jackson.dataformat.csv.CsvMapper;
import com.fasterxml.jackson.dataformat.csv.CsvParser;
import com.fasterxml.jackson.dataformat.csv.CsvSchema;
import ebbstore.client.Batch;
import ebbstore.client.Codecs;
import ebbstore.client.EbbClient;
import ebbstore.client.KeyContext;
import ebbstore.client.ListStateDescriptor;
import ebbstore.client.MapStateDescriptor;
import ebbstore.client.Reducer;
import ebbstore.client.ReducingStateDescriptor;
import ebbstore.client.StateTtlConfig;
import ebbstore.client.Store;
import java.io.File;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Four features per web request, from four kinds of TTL. Each batch of rows is one atomic call. */
public final class VisitorFeatures {
    private static final long DISORDER_MS = 60_000;
    private static final int BATCH_ROWS = 200;
    /** A time in seconds would read as January 1970, and nothing would ever expire. */
    private static final long EARLIEST_MS = 100_000_000_000L;

    private static final Duration SESSION = Duration.ofMinutes(90);

    private static final ReducingStateDescriptor<Long> REQUESTS = ReducingStateDescriptor.ofLongs(
                    "requests", Reducer.SUM)
            .inEventTime()
            .enableTimeToLive(SESSION);
    private static final ReducingStateDescriptor<Long> QUOTA = ReducingStateDescriptor.ofLongs("quota", Reducer.SUM)
            .inEventTime()
            .enableTimeToLive(StateTtlConfig.newBuilder(Duration.ofHours(3))
                    .setUpdateType(StateTtlConfig.UpdateType.OnCreate)
                    .build());
    private static final MapStateDescriptor<String, String> SECTIONS = new MapStateDescriptor<>(
                    "sections", Codecs.string(), Codecs.string())
            .inEventTime()
            .enableTimeToLive(SESSION);
    private static final ListStateDescriptor<Long> RECENT = new ListStateDescriptor<>("recent", Codecs.json(Long.class))
            .setMaxLength(5)
            .inEventTime()
            .enableTimeToLive(SESSION);

    @JsonIgnoreProperties(ignoreUnknown = true)
    record Request(@JsonProperty("time_ms") long timeMs, String visitor, String section, long bytes) {
        Request {
            if (timeMs < EARLIEST_MS) {
                throw new IllegalArgumentException("time_ms must be milliseconds since 1970, and is " + timeMs + ".");
            }
        }
    }

    /** The sums are empty for a request that came too late to count. */
    @JsonPropertyOrder({"visitor", "requests", "quota_bytes", "sections", "recent_bytes"})
    record Features(
            String visitor,
            Long requests,
            @JsonProperty("quota_bytes") Long quotaBytes,
            long sections,
            @JsonProperty("recent_bytes") long recentBytes) {}

    private VisitorFeatures() {}

    public static void main(String[] arguments) throws IOException {
        if (arguments.length != 3) {
            System.err.println("Usage: VisitorFeatures NEW_STORE REQUESTS.csv FEATURES.csv");
            System.exit(2);
        }
        CsvMapper csv = CsvMapper.builder()
                .enable(CsvParser.Feature.SKIP_EMPTY_LINES, CsvParser.Feature.TRIM_SPACES)
                .enable(
                        DeserializationFeature.FAIL_ON_MISSING_CREATOR_PROPERTIES,
                        DeserializationFeature.FAIL_ON_NULL_FOR_PRIMITIVES)
                .build();
        try (EbbClient client = EbbClient.connect(System.getenv().getOrDefault("EBBSTORE_ADDRESS", "127.0.0.1:7411"));
                MappingIterator<Request> requests = csv.readerFor(Request.class)
                        .with(CsvSchema.emptySchema().withHeader())
                        .readValues(new File(arguments[1]))) {
            Store store =
                    client.open(arguments[0], REQUESTS, QUOTA, SECTIONS, RECENT).join();
            if (!store.positions().join().isEmpty()) {
                throw new IllegalArgumentException(
                        "Store " + store.name() + " has counted requests already. Name a new one.");
            }
            try (SequenceWriter output =
                    csv.writer(csv.schemaFor(Features.class).withHeader()).writeValues(new File(arguments[2]))) {
                compute(store, requests, output);
            }
        }
    }

    private static void compute(Store store, MappingIterator<Request> requests, SequenceWriter output)
            throws IOException {
        long position = 0;
        long highestMs = Long.MIN_VALUE;
        while (requests.hasNext()) {
            Batch batch = store.newBatch();
            List<CompletableFuture<Features>> rows = new ArrayList<>();
            while (rows.size() < BATCH_ROWS && requests.hasNext()) {
                Request request = requests.next();
                highestMs = Math.max(highestMs, request.timeMs());
                batch.advanceWatermark(highestMs - DISORDER_MS);
                rows.add(featuresOf(batch.key(request.visitor()).at(request.timeMs()), request));
            }
            batch.setPosition("requests", position + rows.size(), position);
            batch.execute().join();
            position += rows.size();
            output.writeAll(rows.stream().map(CompletableFuture::join).toList());
        }
    }

    private static CompletableFuture<Features> featuresOf(KeyContext visitor, Request request) {
        // A request can come too late to count. Taking these two results says that this is expected.
        visitor.state(SECTIONS).put(request.section(), "").thenAccept(outcome -> {});
        visitor.state(RECENT).add(request.bytes()).thenAccept(outcome -> {});
        var requests = visitor.state(REQUESTS).add(1L);
        var quota = visitor.state(QUOTA).add(request.bytes());
        var sections = visitor.state(SECTIONS).range().count();
        var recent = visitor.state(RECENT).get();
        return CompletableFuture.allOf(requests, quota, sections, recent)
                .thenApply(done -> new Features(
                        request.visitor(),
                        requests.join().orElse(null),
                        quota.join().orElse(null),
                        sections.join(),
                        recent.join().stream().mapToLong(Long::longValue).sum()));
    }
}
