package ebbstore.kafka;

import ebbstore.client.EbbClient;
import ebbstore.client.EbbException;
import ebbstore.client.Internals;
import ebbstore.client.worker.Input;
import ebbstore.client.worker.Job;
import ebbstore.client.worker.Sink;
import ebbstore.client.worker.Worker;
import ebbstore.client.worker.WorkerBuilder;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** A member's topics, sink, options and hooks. Hooks are called from several threads. Do not change it after {@link #build}. */
public final class GroupWorkerBuilder<O> {
    interface Mode {
        void run(Worker<?> worker) throws InterruptedException;
    }

    final EbbClient client;
    final String name;
    final Job<O> job;
    final Map<String, Object> kafka;
    Consumer<WorkerBuilder<O>> customize = worker -> {};
    long releaseTimeoutMs = 45_000;
    Consumer<PartitionEvent> onPartition = event -> {};
    Consumer<? super EbbException> warn = new LoggedWarnings();
    Mode mode = Worker::run;
    /** What a partition that is done has in its offset's metadata. Empty unless the run is bounded. */
    String mark = "";

    private final Map<Input<?, ?>, Topics.Route> routes = new HashMap<>();

    GroupWorkerBuilder(EbbClient client, String name, Job<O> job, Map<?, ?> kafka) {
        this.client = client;
        this.name = name;
        this.job = job;
        this.kafka = Settings.copyOf(kafka);
    }

    public GroupWorkerBuilder<O> setTopic(Input<ConsumerRecord<byte[], byte[]>, ?> input, String topic) {
        if (!job.inputs().contains(input)) {
            throw new IllegalArgumentException("Input \"" + input.name() + "\" is not one of this job's.");
        }
        routes.put(input, new Topics.Route(input, topic));
        return this;
    }

    /** All partitions share it, so it is called from several threads at once. */
    public GroupWorkerBuilder<O> setSink(Sink<O> sink) {
        return customizeWorkers(worker -> worker.setSink(sink));
    }

    /** Sets options and side sinks on each partition's worker. The group sets the sources and the hooks afterwards. */
    public GroupWorkerBuilder<O> customizeWorkers(Consumer<WorkerBuilder<O>> step) {
        customize = customize.andThen(step);
        return this;
    }

    /** How long a partition may take to commit and checkpoint before it is rolled back instead. The default is 45 s. */
    public GroupWorkerBuilder<O> setReleaseTimeout(Duration timeout) {
        releaseTimeoutMs = Internals.wholeMs("release timeout", timeout);
        return this;
    }

    /** The run ends once the whole group has read all that the topics held at its start. Timers and state stay. */
    public GroupWorkerBuilder<O> bounded() {
        mode = Worker::run;
        mark = GroupOffsets.FINISHED;
        return this;
    }

    /** Bounded, and each store then drains as in {@link Worker#drain}. */
    public GroupWorkerBuilder<O> draining() {
        return drainingBy(Worker::drain);
    }

    public GroupWorkerBuilder<O> drainingTo(long timeMs) {
        return drainingBy(worker -> worker.drainTo(timeMs));
    }

    public GroupWorkerBuilder<O> drainingAll() {
        return drainingBy(Worker::drainAll);
    }

    public GroupWorkerBuilder<O> onPartition(Consumer<PartitionEvent> hook) {
        onPartition = hook;
        return this;
    }

    /** Hears of what is waited out or got past. By default each message is logged once a minute. */
    public GroupWorkerBuilder<O> onWarning(Consumer<? super EbbException> hook) {
        warn = hook;
        return this;
    }

    public GroupWorker build() {
        for (Input<?, ?> input : job.inputs()) {
            if (!routes.containsKey(input)) {
                throw new IllegalStateException(
                        "Input \"" + input.name() + "\" has no topic. Give it one with setTopic.");
            }
        }
        return new GroupWorker(
                this, new Topics(name, job.inputs().stream().map(routes::get).toList()));
    }

    boolean isBounded() {
        return !mark.isEmpty();
    }

    private GroupWorkerBuilder<O> drainingBy(Mode drain) {
        mode = drain;
        mark = GroupOffsets.DRAINED;
        return this;
    }
}
