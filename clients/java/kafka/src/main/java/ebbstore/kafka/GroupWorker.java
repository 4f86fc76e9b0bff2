package ebbstore.kafka;

import ebbstore.client.EbbClient;
import ebbstore.client.worker.Job;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.UnreleasedInstanceIdException;

/** One member of a consumer group. It runs a worker for each partition that it is given. */
public final class GroupWorker {
    private static final long CHECK_EVERY_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final long REJOIN_PAUSE_MS = 1000;

    private final GroupWorkerBuilder<?> settings;
    private final Topics topics;
    private final AtomicBoolean hasStarted = new AtomicBoolean();
    private final Ending ending = new Ending();
    private final CompletableFuture<Void> finished = new CompletableFuture<>();

    GroupWorker(GroupWorkerBuilder<?> settings, Topics topics) {
        this.settings = settings;
        this.topics = topics;
    }

    /**
     * @param name partition N has the store NAME-N. It is also the group, unless the settings have a {@code group.id}.
     * @param kafka the settings of Kafka's consumer, as a map or as properties
     */
    public static <O> GroupWorkerBuilder<O> newBuilder(EbbClient client, String name, Job<O> job, Map<?, ?> kafka) {
        return new GroupWorkerBuilder<>(client, name, job, kafka);
    }

    /**
     * Works until it is stopped, a bounded run is complete, or one partition fails. It throws as a worker does. An
     * interrupt rolls all partitions back. It runs once.
     */
    public void run() throws InterruptedException {
        if (hasStarted.getAndSet(true)) {
            throw new IllegalStateException("A group worker runs once. Build another.");
        }
        try {
            connectAndWork();
            ending.throwFailure();
            finished.complete(null);
        } catch (RuntimeException | Error | InterruptedException error) {
            finished.completeExceptionally(error);
            throw error;
        }
    }

    /** Commits and checkpoints every partition, and leaves the group. The future ends as the run does. */
    public CompletableFuture<Void> stop() {
        ending.stop();
        return hasStarted.get() ? finished.copy() : CompletableFuture.completedFuture(null);
    }

    private void connectAndWork() throws InterruptedException {
        try (var brokers = new Brokers(settings.kafka)) {
            topics.find(brokers, settings.isBounded());
            while (!ending.isDue()) {
                takePart(brokers);
            }
        } catch (InterruptException error) {
            Thread.interrupted();
            throw new InterruptedException("The group worker was interrupted.");
        } catch (KafkaException error) {
            fail(error);
        }
    }

    /** Returns when the run is to end, or when it must join again. */
    private void takePart(Brokers brokers) throws InterruptedException {
        try (var member =
                new Membership(new Assignment.Run(settings, topics, brokers, new GroupOffsets(topics), ending))) {
            try {
                serve(member, brokers);
            } catch (InterruptException error) {
                throw error;
            } catch (RuntimeException error) {
                if (Failures.isCausedBy(error, UnreleasedInstanceIdException.class)) {
                    awaitInstanceId(error);
                    return;
                }
                fail(error);
            }
            member.releaseAll();
        }
    }

    private void serve(Membership member, Brokers brokers) throws InterruptedException {
        long checkedAtNanos = System.nanoTime();
        while (!ending.isDue()) {
            try {
                member.poll();
                if (System.nanoTime() - checkedAtNanos >= CHECK_EVERY_NANOS) {
                    checkedAtNanos = System.nanoTime();
                    member.sendOffsets(Brokers.CALL_TIMEOUT);
                    topics.check(brokers);
                }
                // Leaving earlier would strand the partitions of a member that fails.
                if (settings.isBounded() && member.isGroupDone()) {
                    ending.stop();
                }
            } catch (KafkaException error) {
                if (!Failures.mayPass(error)) {
                    throw error;
                }
                settings.warn.accept(Failures.failedTo("reach Kafka", error));
                checkedAtNanos = System.nanoTime();
            }
        }
    }

    private void awaitInstanceId(RuntimeException refusal) throws InterruptedException {
        settings.warn.accept(Failures.failedTo(
                "join yet, as another member has the group.instance.id \"" + settings.kafka.get("group.instance.id")
                        + "\". If that one has died, its session will end. If it lives, give each its own id",
                refusal));
        ending.await(REJOIN_PAUSE_MS);
    }

    private void fail(RuntimeException error) {
        ending.fail(
                error instanceof KafkaException ? Failures.failedTo("work as a member of the group", error) : error);
    }
}
