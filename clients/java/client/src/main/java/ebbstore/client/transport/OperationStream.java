package ebbstore.client.transport;

import ebbstore.client.EbbException;
import ebbstore.v1.Failure;
import ebbstore.v1.Operation;
import ebbstore.v1.Result;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * What Pipeline and Own share: operations gathered into messages, and results matched to them in order. The monitor
 * guards the queues and the call. A future that the caller has is never completed under it.
 */
abstract class OperationStream<Q, A> implements Runner {
    /** Small enough that the server works on one message while the client fills the next. */
    private static final int MESSAGE_OPERATIONS = 256;

    private static final int MESSAGE_BYTES = 256 << 10;
    /** The server ends a stream at a message over 16 MiB, which would fail the operation's neighbours too. */
    private static final int OPERATION_BYTES = 15 << 20;

    /**
     * A short message waits while more than this many times its operations are unanswered. The server pays for each
     * message, and is busy until then anyway.
     */
    private static final int IN_FLIGHT_RATIO = 3;

    private static final long TICK_MS = 100;

    protected final Connection connection;
    /** Set once no more operations are taken. */
    protected EbbException refusal;

    protected ClientCall<Q, A> call;

    private final Deque<Step> unsent = new ArrayDeque<>();
    private final Deque<Step> sent = new ArrayDeque<>();
    private Step newest;
    private long pendingBytes;
    private boolean isSendDue;
    private ScheduledFuture<?> ticker;
    private volatile Thread deliverer;

    OperationStream(Connection connection) {
        this.connection = connection;
    }

    protected abstract Q requestOf(List<Operation> operations);

    protected abstract List<Result> resultsOf(A response);

    /** Whether a lost answer to this step can hide a lasting change. */
    protected abstract boolean isDurableWrite(Step step);

    /** The call is over, and all its answers have been handed out. The error is empty if it ended well. */
    protected abstract void onEnded(Optional<EbbException> error);

    /** There are operations to send, and no call. */
    protected void onStranded() {}

    protected void onIdle() {}

    /** An operation failed before it was queued. */
    protected void onRefused(Throwable error) {}

    protected EbbException errorOf(Failure failure) {
        return Errors.of(failure);
    }

    /** Where the writes that start now are counted if they fail or are late. */
    protected abstract UnseenWrites unseenWrites();

    @Override
    public <T> CompletableFuture<T> run(Supplier<Operation> operation, Function<Result, T> reader) {
        try {
            SingleStep<T> step = new SingleStep<>(operation.get(), reader, new StreamFuture<>(this), unseenWrites());
            enqueue(List.of(step));
            return step.future;
        } catch (RuntimeException error) {
            return refuse(error);
        }
    }

    @Override
    public <T> CompletableFuture<List<T>> runAll(Supplier<List<Operation>> operations, Function<Result, T> reader) {
        try {
            StreamFuture<List<T>> future = new StreamFuture<>(this);
            enqueue(new StepGroup<>(operations.get(), reader, future, unseenWrites()).steps);
            return future;
        } catch (RuntimeException error) {
            return refuse(error);
        }
    }

    @Override
    public <T> CompletableFuture<T> asOneWrite(String state, CompletableFuture<T> writes, Predicate<T> isLate) {
        return unseenWrites().watch(this, writes, value -> isLate.test(value) ? state : null);
    }

    /** Fails an operation that cannot be queued. */
    <T> CompletableFuture<T> refuse(RuntimeException error) {
        onRefused(error);
        return unseenWrites().watch(this, CompletableFuture.failedFuture(error));
    }

    /** Completes once every operation started so far has its answer, whatever that is. */
    CompletableFuture<Void> settled() {
        Step last;
        synchronized (this) {
            last = newest;
        }
        return last == null ? CompletableFuture.completedFuture(null) : last.whenSettled(this);
    }

    boolean isDeliveringHere() {
        return deliverer == Thread.currentThread();
    }

    protected synchronized boolean isEmpty() {
        return unsent.isEmpty() && sent.isEmpty();
    }

    protected synchronized void attach(MethodDescriptor<Q, A> method, Metadata headers) {
        call = connection.newCall(method, Connection.Kind.LONG_WRITE, Optional.empty());
        call.start(new Listener(call), headers);
        // Unanswered operations are bounded, so their answers are too.
        call.request(Integer.MAX_VALUE);
    }

    protected synchronized void abort(EbbException error) {
        if (call != null) {
            call.cancel(error.getMessage(), null);
            call = null;
            onEnded(Optional.of(error));
        }
    }

    /** For operations that the server is known not to have run. */
    protected synchronized void takeBackSent() {
        while (!sent.isEmpty()) {
            unsent.addFirst(sent.removeLast());
        }
    }

    protected synchronized void failSent(EbbException error, EbbException ofWrite) {
        failFirst(sent, step -> true, step -> isDurableWrite(step) ? ofWrite : error);
    }

    protected synchronized void failUnsent(Throwable error) {
        failFirst(unsent, step -> true, step -> error);
    }

    /** Takes all of the steps or none. */
    private void enqueue(List<Step> steps) {
        long nowNanos = System.nanoTime();
        long weightBytes = 0;
        for (Step step : steps) {
            int sizeBytes = step.operation.getSerializedSize();
            if (sizeBytes > OPERATION_BYTES) {
                throw Errors.tooLarge("operation", sizeBytes, OPERATION_BYTES);
            }
            step.startedAtNanos = nowNanos;
            weightBytes += step.weightBytes();
        }
        admit(steps, weightBytes);
    }

    private synchronized void admit(List<Step> steps, long weightBytes) {
        if (refusal != null) {
            throw refusal;
        }
        if (pendingBytes > connection.options().maxPendingBytes()) {
            throw Errors.tooManyPending(connection.options().maxPendingBytes());
        }
        unsent.addAll(steps);
        newest = unsent.getLast();
        pendingBytes += weightBytes;
        if (ticker == null) {
            ticker = Threads.TIMER.scheduleWithFixedDelay(this::tick, TICK_MS, TICK_MS, TimeUnit.MILLISECONDS);
        }
        if (unsent.size() >= MESSAGE_OPERATIONS) {
            send();
        } else if (!isSendDue && !isDeliveringHere()) {
            // What callbacks start goes out when the last of them returns. Others get one thread switch to gather.
            isSendDue = true;
            Threads.CALLBACKS.execute(this::sendWhenDue);
        }
    }

    private synchronized void sendWhenDue() {
        isSendDue = false;
        send();
    }

    private synchronized void send() {
        if (call == null && !unsent.isEmpty()) {
            onStranded();
        }
        while (call != null && isWorthSending() && call.isReady()) {
            List<Operation> operations = new ArrayList<>(Math.min(unsent.size(), MESSAGE_OPERATIONS));
            int sizeBytes = 0;
            while (!unsent.isEmpty() && operations.size() < MESSAGE_OPERATIONS && sizeBytes < MESSAGE_BYTES) {
                Step step = unsent.remove();
                sent.add(step);
                operations.add(step.operation);
                sizeBytes += step.operation.getSerializedSize();
            }
            call.sendMessage(requestOf(operations));
        }
    }

    private boolean isWorthSending() {
        return !unsent.isEmpty()
                && (unsent.size() >= MESSAGE_OPERATIONS || unsent.size() * IN_FLIGHT_RATIO >= sent.size());
    }

    private synchronized List<Step> takeAnswered(ClientCall<Q, A> from, int count) {
        List<Step> steps = new ArrayList<>(count);
        while (from == call && steps.size() < count) {
            Step step = sent.remove();
            pendingBytes -= step.weightBytes();
            steps.add(step);
        }
        return steps;
    }

    private void settle(Step step, Result result) {
        if (result.hasFailure()) {
            EbbException error = errorOf(result.getFailure());
            step.fail(step.noteFailure(isDurableWrite(step) ? Errors.ofSentWrite(error) : error));
        } else {
            step.succeed(result);
        }
    }

    private void failFirst(Deque<Step> queue, Predicate<Step> isLost, Function<Step, Throwable> errorFor) {
        List<Runnable> failures = new ArrayList<>();
        while (!queue.isEmpty() && isLost.test(queue.element())) {
            Step step = queue.remove();
            pendingBytes -= step.weightBytes();
            // Noted here, so that a flush cannot overtake it.
            Throwable error = step.noteFailure(errorFor.apply(step));
            failures.add(() -> step.fail(error));
        }
        if (!failures.isEmpty()) {
            Threads.CALLBACKS.execute(() -> failures.forEach(Runnable::run));
        }
    }

    private synchronized void tick() {
        if (isEmpty()) {
            ticker.cancel(false);
            ticker = null;
            onIdle();
            return;
        }
        Duration timeout = connection.options().timeout();
        long nowNanos = System.nanoTime();
        Predicate<Step> isOverdue = step -> nowNanos - step.startedAtNanos >= TimeUnit.NANOSECONDS.convert(timeout);
        if (isOverdue.test(sent.isEmpty() ? unsent.element() : sent.element())) {
            EbbException error = Errors.overdue(timeout);
            abort(error);
            failFirst(unsent, isOverdue, step -> error);
        }
        send();
    }

    private final class Listener extends ClientCall.Listener<A> {
        private final ClientCall<Q, A> source;

        Listener(ClientCall<Q, A> source) {
            this.source = source;
        }

        @Override
        public void onReady() {
            send();
        }

        @Override
        public void onMessage(A response) {
            List<Result> results = resultsOf(response);
            List<Step> steps = takeAnswered(source, results.size());
            deliverer = Thread.currentThread();
            try {
                for (int index = 0; index < steps.size(); index++) {
                    settle(steps.get(index), results.get(index));
                }
            } finally {
                deliverer = null;
            }
            send();
        }

        @Override
        public void onClose(Status status, Metadata trailers) {
            synchronized (OperationStream.this) {
                if (source == call) {
                    call = null;
                    onEnded(status.isOk() ? Optional.empty() : Optional.of(Errors.of(status, trailers)));
                }
            }
        }
    }
}
