package ebbstore.client.worker;

import ebbstore.client.Bytes;
import ebbstore.client.KeyContext;
import ebbstore.client.TimeDomain;

/** The current key's timers. A timer is its key, namespace, domain and time: registering it twice makes one. */
public final class TimerService {
    private final Call<?> call;
    private final KeyContext scope;

    TimerService(Call<?> call, KeyContext scope) {
        this.call = call;
        this.scope = scope;
    }

    /** {@link Long#MIN_VALUE} before the first watermark. */
    public long currentWatermark() {
        return call.checked().watermarkMs();
    }

    /** This machine's clock, or the manual clock of a {@link TestJob}. */
    public long currentProcessingTime() {
        return call.session.settings.clock.getAsLong();
    }

    public void registerEventTimeTimer(long timeMs) {
        scope().registerTimer(TimeDomain.EVENT_TIME, timeMs);
    }

    public void registerProcessingTimeTimer(long timeMs) {
        scope().registerTimer(TimeDomain.PROCESSING_TIME, timeMs);
    }

    public void deleteEventTimeTimer(long timeMs) {
        scope().deleteTimer(TimeDomain.EVENT_TIME, timeMs);
    }

    public void deleteProcessingTimeTimer(long timeMs) {
        scope().deleteTimer(TimeDomain.PROCESSING_TIME, timeMs);
    }

    /** The key's timers in another namespace, which {@code onTimer} can read from its context. */
    public TimerService inNamespace(Bytes namespace) {
        return new TimerService(call, scope.inNamespace(namespace));
    }

    public TimerService inNamespace(String namespace) {
        return inNamespace(CurrentCall.namespaceOf(namespace));
    }

    private KeyContext scope() {
        call.checked();
        return scope;
    }
}
