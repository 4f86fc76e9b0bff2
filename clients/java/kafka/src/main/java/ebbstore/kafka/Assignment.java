package ebbstore.kafka;

import ebbstore.client.EbbException;
import ebbstore.client.worker.Worker;
import ebbstore.client.worker.WorkerBuilder;
import io.grpc.Status;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.TopicPartition;

/** One partition, from when the group gives it to this member until it is let go. It works on a thread of its own. */
final class Assignment {
    private static final long FENCED_PAUSE_MS = 500;

    /** What the partitions of one member share. */
    record Run(GroupWorkerBuilder<?> settings, Topics topics, Brokers brokers, GroupOffsets offsets, Ending ending) {}

    private enum State {
        WORKING,
        STOPPING,
        FINISHED,
        GONE
    }

    final int partition;

    private final Run run;
    private final Thread thread;
    private State state = State.WORKING;
    private Worker<?> worker;
    private Map<String, Long> positions = Map.of();
    private boolean wantsProof;
    private boolean isProven;
    private volatile OptionalLong deadlineNanos = OptionalLong.empty();
    private volatile Throwable failure;

    private Assignment(Run run, int partition) {
        this.run = run;
        this.partition = partition;
        thread = new Thread(this::work, "ebbstore-partition-" + partition);
        thread.setDaemon(true);
    }

    static Assignment start(Run run, int partition) {
        Assignment assignment = new Assignment(run, partition);
        assignment.thread.start();
        return assignment;
    }

    synchronized boolean isFinished() {
        return state == State.FINISHED;
    }

    synchronized boolean wantsProof() {
        return wantsProof;
    }

    synchronized void onProof(boolean isMember) {
        wantsProof = false;
        isProven = isMember;
        notifyAll();
    }

    /** Begins to commit, checkpoint and let go. */
    synchronized void stop() {
        if (deadlineNanos.isEmpty()) {
            deadlineNanos =
                    OptionalLong.of(System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(run.settings().releaseTimeoutMs));
        }
        if (state == State.WORKING) {
            state = State.STOPPING;
            notifyAll();
            if (worker != null) {
                worker.stop();
            }
        }
    }

    /** Call it after {@link #stop}. Gives an error if the next owner may have to replay. */
    Optional<Throwable> awaitEnd() throws InterruptedException {
        TimeUnit.NANOSECONDS.timedJoin(thread, deadlineNanos.getAsLong() - System.nanoTime());
        Optional<Throwable> error = thread.isAlive() ? Optional.of(overdue()) : Optional.ofNullable(failure);
        end(error.isPresent() ? PartitionEvent.Type.LOST : PartitionEvent.Type.RELEASED);
        return error;
    }

    /** Rolls back and lets go at once. */
    void abandon() {
        end(PartitionEvent.Type.LOST);
    }

    private synchronized void end(PartitionEvent.Type how) {
        boolean isNews = state == State.WORKING || state == State.STOPPING;
        state = State.GONE;
        notifyAll();
        if (worker != null) {
            worker.abandon();
        }
        if (isNews) {
            tell(how);
        }
    }

    private void work() {
        try {
            boolean isFenced;
            do {
                isFenced = !serve(newWorker(run.settings()));
            } while (isFenced && awaitProof());
        } catch (Throwable error) {
            failure = error;
            if (isWorking()) {
                run.ending().fail(error);
            }
        }
    }

    /** Returns false if someone else has claimed the store. */
    private boolean serve(Worker<?> next) throws InterruptedException {
        synchronized (this) {
            if (state != State.WORKING) {
                return true;
            }
            worker = next;
        }
        try {
            run.settings().mode.run(next);
        } catch (EbbException error) {
            if (!error.reason().equals("FENCED") || !isWorking()) {
                throw error;
            }
            run.settings().warn.accept(error);
            return false;
        }
        finish();
        return true;
    }

    private <O> Worker<O> newWorker(GroupWorkerBuilder<O> settings) {
        WorkerBuilder<O> builder = Worker.newBuilder(settings.client, settings.name + "-" + partition, settings.job);
        settings.customize.accept(builder);
        for (Topics.Route route : run.topics().routes) {
            TopicPartition source = route.partitionFor(partition);
            builder.setSource(
                    route.input(),
                    (position, ctx) -> new PartitionReading(run.brokers(), source, settings.warn, ctx)
                            .read(settings.kafka, position, run.topics().endOf(source)));
        }
        return builder.setPartitions(settings.name, run.topics().count)
                .onClaim(claim -> onClaim(claim.positions()))
                .onCommit(this::note)
                .onRetry(settings.warn::accept)
                .build();
    }

    /**
     * Either this member was thrown out, and will hear so, or one that was has claimed the store after it. Only in the
     * second case may it claim again, and then it must: nobody else will.
     */
    private synchronized boolean awaitProof() throws InterruptedException {
        isProven = false;
        while (state == State.WORKING && !isProven) {
            wait(FENCED_PAUSE_MS);
            wantsProof = !isProven;
        }
        return state == State.WORKING;
    }

    private synchronized void onClaim(Map<String, Long> claimed) {
        note(claimed);
        if (state != State.GONE) {
            tell(PartitionEvent.Type.CLAIMED);
        }
    }

    private synchronized void note(Map<String, Long> committed) {
        if (state != State.GONE) {
            positions = committed;
            run.offsets().note(partition, positions, "");
        }
    }

    private synchronized void finish() {
        if (state == State.WORKING) {
            state = State.FINISHED;
            run.offsets().note(partition, positions, run.settings().mark);
            tell(PartitionEvent.Type.FINISHED);
        }
    }

    private synchronized boolean isWorking() {
        return state == State.WORKING;
    }

    private void tell(PartitionEvent.Type type) {
        try {
            run.settings().onPartition.accept(new PartitionEvent(type, partition));
        } catch (RuntimeException error) {
            run.ending().fail(error);
        }
    }

    private EbbException overdue() {
        String message = "Partition " + partition + " was not let go in time, and is rolled back.";
        return new EbbException(Status.Code.DEADLINE_EXCEEDED, "DEADLINE_EXCEEDED", message, Map.of(), false, null);
    }
}
