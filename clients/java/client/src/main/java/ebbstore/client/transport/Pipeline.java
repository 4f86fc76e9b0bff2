package ebbstore.client.transport;

import ebbstore.client.EbbException;
import ebbstore.v1.Operation;
import ebbstore.v1.PipelineRequest;
import ebbstore.v1.PipelineResponse;
import ebbstore.v1.Result;
import ebbstore.v1.StateServiceGrpc;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

/** A shared store's operations. The stream is open only while in use, so an idle client holds nothing. */
public final class Pipeline extends OperationStream<PipelineRequest, PipelineResponse> {
    private static final long RECONNECT_PAUSE_MS = 20;

    private final String store;
    private final UnseenWrites unseen = new UnseenWrites();
    private final Set<CompletableFuture<Void>> batches = ConcurrentHashMap.newKeySet();
    private boolean isConnecting;

    public Pipeline(Connection connection, String store) {
        super(connection);
        this.store = store;
    }

    /** Waits for the operations and batches under way, and fails if a write went wrong unseen. */
    public CompletableFuture<Void> flush() {
        CompletableFuture<Void> batchesOver = CompletableFuture.allOf(batches.toArray(CompletableFuture<?>[]::new));
        return unseen.watch(this, settled().runAfterBoth(batchesOver, () -> unseen.report("", Map.of("store", store))));
    }

    /** Takes no more operations, and flushes. */
    public CompletableFuture<Void> close() {
        synchronized (this) {
            refusal = Errors.closed("The client is closed.");
        }
        return flush();
    }

    /** Gives the caller's future for a batch, which a flush then waits for. */
    CompletableFuture<Void> watchBatch(CompletableFuture<Void> batch) {
        StreamFuture<Void> future = new StreamFuture<>(this);
        CompletableFuture<Void> over = new CompletableFuture<>();
        batches.add(over);
        batch.whenComplete((none, error) -> {
            Throwable failure = error == null ? null : unseen.addFailure(future, error);
            // Removed first, since the caller's callback may wait for a flush.
            batches.remove(over);
            future.settle(null, failure);
            over.complete(null);
        });
        return future;
    }

    @Override
    protected UnseenWrites unseenWrites() {
        return unseen;
    }

    @Override
    protected PipelineRequest requestOf(List<Operation> operations) {
        return PipelineRequest.newBuilder()
                .setStore(store)
                .addAllOperations(operations)
                .build();
    }

    @Override
    protected List<Result> resultsOf(PipelineResponse response) {
        return response.getResultsList();
    }

    @Override
    protected boolean isDurableWrite(Step step) {
        return step.isWrite();
    }

    @Override
    protected void onStranded() {
        connectAfter(0);
    }

    @Override
    protected void onEnded(Optional<EbbException> error) {
        if (error.filter(Errors::isOrderlyShutdown).isPresent()) {
            takeBackSent();
        } else {
            EbbException cause = error.orElseGet(() -> Errors.unavailable("The server ended the stream.", null));
            // These turn a call away before it runs anything.
            boolean isRefusal =
                    cause.code() == Status.Code.UNAUTHENTICATED || cause.code() == Status.Code.UNIMPLEMENTED;
            failSent(cause, isRefusal ? cause : Errors.withUnknownOutcome(cause));
        }
        if (!isEmpty()) {
            connectAfter(RECONNECT_PAUSE_MS);
        }
    }

    @Override
    protected void onIdle() {
        if (call != null) {
            call.halfClose();
            call = null;
        }
    }

    private void connectAfter(long pauseMs) {
        if (!isConnecting) {
            isConnecting = true;
            Threads.TIMER.schedule(() -> Threads.CALLBACKS.execute(this::connect), pauseMs, TimeUnit.MILLISECONDS);
        }
    }

    private void connect() {
        connection
                .<Metadata>whenReady(Connection.Kind.LONG_WRITE, done -> done.complete(connection.headers()))
                .whenComplete(this::onConnected);
    }

    private synchronized void onConnected(Metadata headers, Throwable error) {
        isConnecting = false;
        if (error != null) {
            failUnsent(error);
        } else if (!isEmpty()) {
            attach(StateServiceGrpc.getPipelineMethod(), headers);
        }
    }
}
