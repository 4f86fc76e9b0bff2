package ebbstore.client.worker;

import ebbstore.client.EbbException;
import io.grpc.Status;
import java.util.Map;

/** An error of a {@link TransactionalSink} that may pass. It need not know whether its last publication was stored. */
public final class SinkUnavailableException extends EbbException {
    private static final long serialVersionUID = 1;

    public SinkUnavailableException(String message, Throwable cause) {
        super(Status.Code.UNAVAILABLE, "SINK_UNAVAILABLE", message, Map.of(), false, cause);
    }
}
