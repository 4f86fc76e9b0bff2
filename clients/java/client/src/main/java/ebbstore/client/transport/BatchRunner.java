package ebbstore.client.transport;

import ebbstore.client.EbbException;
import ebbstore.v1.ExecuteRequest;
import ebbstore.v1.ExecuteResponse;
import ebbstore.v1.Operation;
import ebbstore.v1.Result;
import ebbstore.v1.StateServiceGrpc;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Gathers operations for one Execute. */
public final class BatchRunner implements Runner {
    private static final int REQUEST_BYTES = 16 << 20;

    private final Pipeline pipeline;
    private final List<Step> steps = new ArrayList<>();
    private RuntimeException failure;
    private boolean isSealed;

    public BatchRunner(Pipeline pipeline) {
        this.pipeline = pipeline;
    }

    @Override
    public <T> CompletableFuture<T> run(Supplier<Operation> operation, Function<Result, T> reader) {
        return gather(future -> List.of(new SingleStep<>(operation.get(), reader, future, pipeline.unseenWrites())));
    }

    @Override
    public <T> CompletableFuture<List<T>> runAll(Supplier<List<Operation>> operations, Function<Result, T> reader) {
        return gather(future -> new StepGroup<>(operations.get(), reader, future, pipeline.unseenWrites()).steps);
    }

    /** Only a late write is counted here, since {@link #execute} reports a failure. */
    @Override
    public <T> CompletableFuture<T> asOneWrite(String state, CompletableFuture<T> writes, Predicate<T> isLate) {
        StreamFuture<T> future = new StreamFuture<>(pipeline);
        writes.whenComplete((value, error) -> {
            if (error == null && isLate.test(value)) {
                pipeline.unseenWrites().addLate(future, state);
            }
            future.settle(value, error);
        });
        return future;
    }

    /** Sends the batch after the store's earlier operations. Its operations' futures complete before the one returned. */
    public CompletableFuture<Void> execute(Connection connection, String store) {
        ExecuteRequest.Builder builder = ExecuteRequest.newBuilder().setStore(store);
        synchronized (this) {
            if (isSealed) {
                return pipeline.refuse(over());
            }
            isSealed = true;
        }
        steps.forEach(step -> builder.addOperations(step.operation));
        ExecuteRequest request = builder.build();
        if (request.getSerializedSize() > REQUEST_BYTES) {
            spoil(Errors.tooLarge("batch", request.getSerializedSize(), REQUEST_BYTES));
        }
        Connection.Kind kind = steps.stream().anyMatch(Step::isWrite) ? Connection.Kind.WRITE : Connection.Kind.READ;
        CompletableFuture<ExecuteResponse> answer = failure != null
                ? CompletableFuture.failedFuture(failure)
                : pipeline.settled()
                        .thenCompose(done -> connection.unary(StateServiceGrpc.getExecuteMethod(), request, kind));
        return pipeline.watchBatch(answer.whenComplete(this::settle).thenAccept(response -> {}));
    }

    private synchronized <T> CompletableFuture<T> gather(Function<StreamFuture<T>, List<Step>> stepsFor) {
        if (isSealed) {
            return pipeline.refuse(over());
        }
        try {
            StreamFuture<T> future = new StreamFuture<>(pipeline);
            steps.addAll(stepsFor.apply(future));
            return future;
        } catch (RuntimeException error) {
            spoil(error);
            return CompletableFuture.failedFuture(error);
        }
    }

    private void spoil(RuntimeException error) {
        failure = Objects.requireNonNullElse(failure, error);
    }

    private void settle(ExecuteResponse response, Throwable error) {
        for (int index = 0; index < steps.size(); index++) {
            if (error == null) {
                steps.get(index).succeed(response.getResults(index));
            } else {
                steps.get(index).fail(error);
            }
        }
    }

    private static EbbException over() {
        return Errors.closed("The batch is over. It takes no more operations, and reads one page of each range.");
    }
}
