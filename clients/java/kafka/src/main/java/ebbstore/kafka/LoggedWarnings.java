package ebbstore.kafka;

import ebbstore.client.EbbException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Logs each message once a minute: an outage must not be silent, nor fill the log. */
final class LoggedWarnings implements Consumer<EbbException> {
    private static final System.Logger LOG = System.getLogger("ebbstore.kafka");
    private static final long QUIET_NANOS = TimeUnit.MINUTES.toNanos(1);

    private final Map<String, Long> saidAtNanos = new HashMap<>();

    @Override
    public synchronized void accept(EbbException error) {
        long nowNanos = System.nanoTime();
        saidAtNanos.values().removeIf(nanos -> nowNanos - nanos >= QUIET_NANOS);
        if (saidAtNanos.putIfAbsent(error.getMessage(), nowNanos) == null) {
            LOG.log(System.Logger.Level.WARNING, error.getMessage());
        }
    }
}
