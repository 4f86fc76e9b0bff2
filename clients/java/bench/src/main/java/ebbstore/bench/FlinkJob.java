package ebbstore.bench;

import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.streaming.api.windowing.assigners.EventTimeSessionWindows;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.util.Collector;
import org.apache.flink.util.FileUtils;

/** A benchmark job as a real Flink job, on a cluster inside this process, with parallelism 1 and checkpoints. */
final class FlinkJob {
    /** Flink serializes the functions, so a static field is the way back from the operator. */
    private static final CompletableFuture<Long> PER_SECOND = new CompletableFuture<>();

    /** RocksDB for values only. Flink suggests this for jobs whose timers fit in memory. */
    private static final String HEAP_TIMERS = "rocksdb-heap-timers";

    private FlinkJob() {}

    static long run(String backend, JobLoad load, Duration duration) throws Exception {
        Path directory = Files.createTempDirectory("flink-job");
        try {
            return run(settings(backend, directory), load, duration);
        } finally {
            FileUtils.deleteDirectory(directory.toFile());
        }
    }

    private static long run(Configuration settings, JobLoad load, Duration duration) throws Exception {
        StreamExecutionEnvironment environment = new StreamExecutionEnvironment(settings);
        define(environment, load, duration);
        MiniCluster cluster = new MiniCluster(new MiniClusterConfiguration.Builder()
                .setConfiguration(settings)
                .build());
        try {
            cluster.start();
            JobID job = cluster.submitJob(environment.getStreamGraph().getJobGraph())
                    .get()
                    .getJobID();
            cluster.requestJobResult(job)
                    .thenAccept(result -> PER_SECOND.completeExceptionally(new IllegalStateException(
                            "The job ended early.",
                            result.getSerializedThrowable().orElse(null))));
            long perSecond = PER_SECOND.get();
            var counts = cluster.getArchivedExecutionGraph(job)
                    .get()
                    .getCheckpointStatsSnapshot()
                    .getCounts();
            System.err.println(counts.getNumberOfCompletedCheckpoints() + " checkpoints completed");
            return perSecond;
        } finally {
            cluster.close();
        }
    }

    private static Configuration settings(String backend, Path directory) {
        String type = switch (backend) {
            case "rocksdb", HEAP_TIMERS -> "rocksdb";
            case "heap" -> "hashmap";
            default -> throw new IllegalArgumentException("There is no backend named " + backend + ".");
        };
        return Configuration.fromMap(Map.ofEntries(
                Map.entry("parallelism.default", "1"),
                Map.entry("state.backend.type", type),
                Map.entry("state.backend.rocksdb.use-bloom-filter", "true"),
                Map.entry(
                        "state.backend.rocksdb.timer-service.factory",
                        backend.equals(HEAP_TIMERS) ? "HEAP" : "ROCKSDB"),
                Map.entry("taskmanager.memory.managed.size", "512m"),
                Map.entry("execution.checkpointing.interval", "1s"),
                Map.entry("execution.checkpointing.incremental", Boolean.toString(type.equals("rocksdb"))),
                Map.entry(
                        "execution.checkpointing.dir",
                        directory.resolve("checkpoints").toUri().toString()),
                Map.entry("io.tmp.dirs", directory.toString()),
                Map.entry("web.tmpdir", directory.toString()),
                Map.entry("pipeline.object-reuse", "true"),
                // With this, a type that needs Kryo fails the job.
                Map.entry("pipeline.generic-types", "false"),
                Map.entry("restart-strategy.type", "none"),
                Map.entry("rest.bind-port", "0"),
                Map.entry("rest.address", "127.0.0.1"),
                Map.entry("rest.bind-address", "127.0.0.1"),
                Map.entry("jobmanager.bind-host", "127.0.0.1"),
                Map.entry("taskmanager.bind-host", "127.0.0.1")));
    }

    private static void define(StreamExecutionEnvironment environment, JobLoad load, Duration duration) {
        WatermarkStrategy<Tuple2<String, Long>> watermarks = load == JobLoad.GET_PUT
                ? WatermarkStrategy.noWatermarks()
                : WatermarkStrategy.<Tuple2<String, Long>>forMonotonousTimestamps()
                        .withTimestampAssigner((click, previous) -> click.f1);
        KeyedStream<Tuple2<String, Long>, String> clicks = environment
                .fromSequence(0, Long.MAX_VALUE - 1)
                .map(new Clicks(load), Types.<Tuple2<String, Long>>TUPLE(Types.STRING, Types.LONG))
                .assignTimestampsAndWatermarks(watermarks)
                .keyBy(click -> click.f0, Types.STRING);
        Meter meter = new Meter(load, duration);
        DataStream<Long> outputs = switch (load) {
            case GET_PUT, DENSE, SPARSE -> clicks.process(new Handler(load, meter), Types.LONG);
            case TUMBLING ->
                clicks.window(TumblingEventTimeWindows.of(JobLoad.SLIDE)).aggregate(new Count(meter, 1));
            case HOPPING ->
                clicks.window(SlidingEventTimeWindows.of(JobLoad.HOPPING_SIZE, JobLoad.SLIDE))
                        .aggregate(new Count(meter, JobLoad.HOPPING_SIZE.dividedBy(JobLoad.SLIDE)));
            case SESSION ->
                clicks.window(EventTimeSessionWindows.withGap(Duration.ofMillis(load.gapMs)))
                        .aggregate(new Count(meter, 1));
        };
        outputs.sinkTo(new DiscardingSink<>());
    }

    private static final class Clicks extends RichMapFunction<Long, Tuple2<String, Long>> {
        private static final long serialVersionUID = 1;

        private final JobLoad load;
        private transient Supplier<String> keys;

        Clicks(JobLoad load) {
            this.load = load;
        }

        @Override
        public void open(OpenContext context) {
            keys = load.keySequence();
        }

        @Override
        public Tuple2<String, Long> map(Long index) {
            return Tuple2.of(keys.get(), load.timeMs(index));
        }
    }

    private static final class Handler extends KeyedProcessFunction<String, Tuple2<String, Long>, Long> {
        private static final long serialVersionUID = 1;

        private final JobLoad load;
        private final Meter meter;
        private final byte[] value = Work.nextValue();
        private transient ValueState<byte[]> state;

        Handler(JobLoad load, Meter meter) {
            this.load = load;
            this.meter = meter;
        }

        @Override
        public void open(OpenContext context) {
            state = getRuntimeContext()
                    .getState(
                            new ValueStateDescriptor<>("value", PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO));
        }

        @Override
        public void processElement(Tuple2<String, Long> click, Context ctx, Collector<Long> out) throws IOException {
            byte[] stored = state.value();
            if (load == JobLoad.GET_PUT) {
                // The heap backend keeps the array itself, so without a copy all keys would share one value.
                state.update(value.clone());
            } else {
                if (stored != null) {
                    ctx.timerService().deleteEventTimeTimer(SessionValue.deadlineMs(stored));
                }
                state.update(SessionValue.extend(stored, click.f1 + load.gapMs));
                ctx.timerService().registerEventTimeTimer(click.f1 + load.gapMs);
            }
            meter.count();
        }

        @Override
        public void onTimer(long timestamp, OnTimerContext ctx, Collector<Long> out) throws IOException {
            out.collect(SessionValue.count(state.value()));
            state.clear();
        }
    }

    /** It meters the records itself, since the source runs ahead of the window operator. */
    private static final class Count implements AggregateFunction<Tuple2<String, Long>, Long, Long> {
        private static final long serialVersionUID = 1;

        private final Meter meter;
        private final long windowsPerRecord;
        private long adds;

        Count(Meter meter, long windowsPerRecord) {
            this.meter = meter;
            this.windowsPerRecord = windowsPerRecord;
        }

        @Override
        public Long createAccumulator() {
            return 0L;
        }

        @Override
        public Long add(Tuple2<String, Long> click, Long count) {
            if (++adds == windowsPerRecord) {
                adds = 0;
                meter.count();
            }
            return count + 1;
        }

        @Override
        public Long getResult(Long count) {
            return count;
        }

        @Override
        public Long merge(Long first, Long second) {
            return first + second;
        }
    }

    /** Times the records that follow the warm-up. */
    private static final class Meter implements Serializable {
        private static final long serialVersionUID = 1;

        private final JobLoad load;
        private final Duration duration;
        private long records;
        private long startNanos;

        Meter(JobLoad load, Duration duration) {
            this.load = load;
            this.duration = duration;
        }

        void count() {
            long measured = ++records - load.warmUpRecords;
            if (measured == 0) {
                startNanos = System.nanoTime();
            } else if (measured > 0 && measured % JobLoad.BATCH_RECORDS == 0) {
                long elapsedNanos = System.nanoTime() - startNanos;
                if (elapsedNanos >= duration.toNanos()) {
                    PER_SECOND.complete(Math.round(measured * 1e9 / elapsedNanos));
                }
            }
        }
    }
}
