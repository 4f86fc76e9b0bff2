package ebbstore.client.transport;

import com.google.protobuf.ByteString;
import ebbstore.client.EbbException;
import ebbstore.v1.Finish;
import ebbstore.v1.RestoreRequest;
import ebbstore.v1.RestoreResponse;
import ebbstore.v1.RestoreTarget;
import ebbstore.v1.SnapshotServiceGrpc;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.function.Function;

/** One Restore call, which reads its source only as fast as the server takes it. */
public final class SnapshotUpload<T> extends ClientCall.Listener<RestoreResponse> {
    private static final int CHUNK_BYTES = 256 << 10;

    private final ClientCall<RestoreRequest, RestoreResponse> call;
    private final Function<RestoreResponse, T> reader;
    private final CompletableFuture<T> done;
    private final Semaphore wakeUps = new Semaphore(0);
    private RestoreResponse response;
    /** Nothing changes in the store until this is sent. */
    private volatile boolean isFinishSent;

    private SnapshotUpload(
            ClientCall<RestoreRequest, RestoreResponse> call,
            Function<RestoreResponse, T> reader,
            CompletableFuture<T> done) {
        this.call = call;
        this.reader = reader;
        this.done = done;
    }

    public static <T> CompletableFuture<T> start(
            Connection connection, RestoreTarget target, InputStream source, Function<RestoreResponse, T> reader) {
        Connection.Kind kind = Connection.Kind.LONG_WRITE;
        return connection.whenReady(kind, done -> {
            SnapshotUpload<T> upload = new SnapshotUpload<>(
                    connection.newCall(SnapshotServiceGrpc.getRestoreMethod(), kind, connection.timeoutOf(kind)),
                    reader,
                    done);
            upload.call.start(upload, connection.headers());
            Threads.CALLBACKS.execute(() -> upload.send(target, source));
        });
    }

    @Override
    public void onReady() {
        wakeUps.release();
    }

    @Override
    public void onMessage(RestoreResponse message) {
        response = message;
    }

    @Override
    public void onClose(Status status, Metadata trailers) {
        if (status.isOk()) {
            done.complete(reader.apply(response));
        } else {
            EbbException error = Errors.of(status, trailers);
            done.completeExceptionally(isFinishSent ? Errors.ofSentWrite(error) : error);
        }
    }

    private void send(RestoreTarget target, InputStream source) {
        done.whenComplete((result, error) -> wakeUps.release());
        try {
            call.request(1);
            call.sendMessage(RestoreRequest.newBuilder().setTarget(target).build());
            while (!done.isDone()) {
                if (isFinishSent || !call.isReady()) {
                    wakeUps.acquireUninterruptibly();
                } else {
                    sendChunk(source.readNBytes(CHUNK_BYTES));
                }
            }
        } catch (IOException | RuntimeException error) {
            done.completeExceptionally(error);
        }
        if (done.isCompletedExceptionally()) {
            call.cancel("The upload failed.", null);
        }
    }

    private void sendChunk(byte[] chunk) {
        if (chunk.length > 0) {
            call.sendMessage(RestoreRequest.newBuilder()
                    .setChunk(ByteString.copyFrom(chunk))
                    .build());
        } else {
            isFinishSent = true;
            call.sendMessage(RestoreRequest.newBuilder()
                    .setFinish(Finish.getDefaultInstance())
                    .build());
            call.halfClose();
        }
    }
}
