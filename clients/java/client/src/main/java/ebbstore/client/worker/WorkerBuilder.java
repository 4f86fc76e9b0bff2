package ebbstore.client.worker;

import com.google.protobuf.ByteString;
import ebbstore.client.EbbClient;
import ebbstore.client.EbbException;
import ebbstore.client.Internals;
import ebbstore.v1.OpenRequest;
import ebbstore.v1.Partitions;
import ebbstore.v1.RunRequest;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongSupplier;

/** A worker's sources, sinks, options and hooks. Hooks run on the sinks' thread, and what they throw ends the run. */
public final class WorkerBuilder<O> {
    record Supply<R, O>(Job.Route<R, ?, O> route, Source<R> source) {}

    final EbbClient client;
    final String store;
    final Job<O> job;
    final ebbstore.v1.Job.Builder message;
    final Map<String, Supply<?, O>> sources = new LinkedHashMap<>();
    final Map<String, Sink<?>> sinks = new ConcurrentHashMap<>();
    Function<String, Sink<?>> missingSink = name -> null;
    LongSupplier clock = System::currentTimeMillis;
    int handlerThreads = 256;
    Consumer<Claim> onClaim = claim -> {};
    Consumer<EbbException> onRetry = error -> {};

    private final ByteString ownerId = ByteString.copyFromUtf8(UUID.randomUUID().toString());
    private Consumer<Map<String, Long>> onCommit = positions -> {};
    private boolean isUpdating;
    private boolean isBuilt;

    WorkerBuilder(EbbClient client, String store, Job<O> job) {
        this.client = client;
        this.store = store;
        this.job = job;
        message = job.toMessage().toBuilder();
    }

    public <R> WorkerBuilder<O> setSource(Input<R, ?> input, Source<R> source) {
        sources.put(input.name(), new Supply<>(job.routeOf(input), source));
        return this;
    }

    /** A {@link TransactionalSink} gets each output exactly once, and any other sink at least once. */
    public WorkerBuilder<O> setSink(Sink<O> sink) {
        message.setOutbox(sink instanceof TransactionalSink);
        sinks.put(Delivery.MAIN, sink);
        return this;
    }

    public <X> WorkerBuilder<O> setSink(OutputTag<X> tag, Sink<X> sink) {
        if (sink instanceof TransactionalSink) {
            throw new IllegalArgumentException(
                    "The sink for \"" + tag.name() + "\" is transactional, which only the main sink can be.");
        }
        sinks.put(tag.name(), sink);
        return this;
    }

    /** The job has the stores NAME-0 and so on. If they were made for another count, it fails with {@code PARTITIONS_CHANGED}. */
    public WorkerBuilder<O> setPartitions(String name, int count) {
        message.setPartitions(Partitions.newBuilder().setName(name).setCount(positive("number of partitions", count)));
        return this;
    }

    /** How many records and events may be in hand at once. The default is 1,024. */
    public WorkerBuilder<O> setConcurrency(int concurrency) {
        message.setConcurrency(positive("concurrency", concurrency));
        return this;
    }

    /** How many handlers can block at once. The default is 256. With 1, no two handlers overlap. */
    public WorkerBuilder<O> setHandlerThreads(int threads) {
        handlerThreads = positive("number of threads", threads);
        return this;
    }

    /** The default is 100 ms. */
    public WorkerBuilder<O> setCommitEvery(Duration interval) {
        message.setCommitEveryMs(Internals.wholeMs("commit interval", interval));
        return this;
    }

    /** Commits sooner, after this many calls or outputs. The default is 50,000. */
    public WorkerBuilder<O> setCommitRecords(int records) {
        message.setCommitRecords(positive("number of records", records));
        return this;
    }

    /** A record that is dated further ahead of the clock is rejected. The default is 10 minutes. */
    public WorkerBuilder<O> setMaxAhead(Duration lead) {
        message.setMaxAheadMs(Internals.wholeMsOrZero("time ahead", lead));
        return this;
    }

    /** The run fails once one call has been the oldest under way for this long. The default is a minute. */
    public WorkerBuilder<O> setHandlerTimeout(Duration timeout) {
        message.setHandlerTimeoutMs(Internals.wholeMs("handler timeout", timeout));
        return this;
    }

    /** Applies changed declarations, such as a new TTL or input. */
    public WorkerBuilder<O> updating() {
        isUpdating = true;
        return this;
    }

    /** The state or input with the new name takes over the entries or the position of the old one. */
    public WorkerBuilder<O> renamed(String oldName, String newName) {
        message.putRenamed(oldName, newName);
        return this;
    }

    /** Says that the job has dropped this state or input on purpose. */
    public WorkerBuilder<O> retired(String name) {
        message.addRetired(name);
        return this;
    }

    /** Called after each claim, before the sources are read. */
    public WorkerBuilder<O> onClaim(Consumer<Claim> hook) {
        onClaim = hook;
        return this;
    }

    /** Called once a commit is on disk, with the positions of all inputs. */
    public WorkerBuilder<O> onCommit(Consumer<Map<String, Long>> hook) {
        onCommit = hook;
        return this;
    }

    /** Called before claiming again. Log the error: an outage is otherwise silent. */
    public WorkerBuilder<O> onRetry(Consumer<EbbException> hook) {
        onRetry = hook;
        return this;
    }

    /** A builder makes one worker. Do not change it afterwards. */
    public Worker<O> build() {
        for (Job.Route<?, ?, O> route : job.routes) {
            if (!sources.containsKey(route.input().name())) {
                throw new IllegalStateException(
                        "Input \"" + route.input().name() + "\" has no source. Give it one with setSource.");
            }
        }
        if (isBuilt) {
            throw new IllegalStateException("This builder has made its worker. Start a new builder.");
        }
        isBuilt = true;
        return new Worker<>(this);
    }

    RunRequest claim(boolean isResuming) {
        OpenRequest.Builder open = OpenRequest.newBuilder().setStore(store).setUpdate(isUpdating);
        job.states.forEach(state -> open.addStates(Internals.messageOf(state)));
        return RunRequest.newBuilder()
                .setClaim(open)
                .setOwnerId(ownerId)
                .setResume(isResuming)
                .setJob(message)
                .build();
    }

    void announceCommit(Map<String, Long> moved, Map<String, Long> all) throws Exception {
        for (Map.Entry<String, Supply<?, O>> input : sources.entrySet()) {
            if (moved.containsKey(input.getKey())) {
                input.getValue().source().committed(moved.get(input.getKey()));
            }
        }
        onCommit.accept(all);
    }

    private static int positive(String what, int number) {
        if (number <= 0) {
            throw new IllegalArgumentException("The " + what + " must be above zero, and is " + number + ".");
        }
        return number;
    }
}
