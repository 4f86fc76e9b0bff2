package ebbstore.client.transport;

import ebbstore.client.EbbException;
import ebbstore.v1.JobServiceGrpc;
import ebbstore.v1.RunRequest;
import ebbstore.v1.RunResponse;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** One Run call. It has no timeout, since a job can be idle or slow for any length of time. */
public final class RunStream {
    private final CompletableFuture<Optional<EbbException>> ended = new CompletableFuture<>();
    private ClientCall<RunRequest, RunResponse> call;

    /** The receiver runs on the network's thread, so it must not block or call the user's code. */
    public void open(Connection connection, RunRequest claim, Consumer<RunResponse> receiver) {
        CompletableFuture<Void> opened = connection.whenReady(Connection.Kind.LONG_WRITE, done -> {
            start(connection, connection.headers(), claim, receiver);
            done.complete(null);
        });
        opened.exceptionally(error -> {
            ended.complete(Optional.of(Errors.typed(error)));
            return null;
        });
        ended.thenRun(() -> opened.complete(null));
    }

    /** Gives the error that ended the stream, if there was one. A cancelled stream has none. */
    public CompletableFuture<Optional<EbbException>> ended() {
        return ended;
    }

    /** Does nothing once the stream has ended. The server's credits and calls bound what there is to send. */
    public synchronized void send(RunRequest request) {
        if (call != null && !ended.isDone()) {
            call.sendMessage(request);
        }
    }

    public void cancel() {
        ended.complete(Optional.empty());
        synchronized (this) {
            if (call != null) {
                call.cancel("The worker has let go of the store.", null);
            }
        }
    }

    private synchronized void start(
            Connection connection, Metadata headers, RunRequest claim, Consumer<RunResponse> receiver) {
        if (ended.isDone()) {
            return;
        }
        call = connection.newCall(
                JobServiceGrpc.getRunMethod(),
                Connection.Kind.LONG_WRITE,
                CallOptions.DEFAULT.withExecutor(Runnable::run));
        call.start(
                new ClientCall.Listener<>() {
                    @Override
                    public void onMessage(RunResponse response) {
                        try {
                            if (!ended.isDone()) {
                                receiver.accept(response);
                            }
                        } catch (RuntimeException | Error error) {
                            // gRPC would report this as CANCELLED, which a worker retries for ever.
                            ended.complete(Optional.of(Errors.typed(error)));
                        }
                    }

                    @Override
                    public void onClose(Status status, Metadata trailers) {
                        ended.complete(status.isOk() ? Optional.empty() : Optional.of(Errors.of(status, trailers)));
                    }
                },
                headers);
        call.request(Integer.MAX_VALUE);
        call.sendMessage(claim);
    }
}
