package ebbstore.client.worker;

import ebbstore.client.Bytes;
import ebbstore.client.ClosedWindow;
import ebbstore.client.StoredEntry;
import ebbstore.client.TimeDomain;
import java.util.Arrays;
import java.util.OptionalLong;

/**
 * A job's handlers, as in Flink. They may block.
 *
 * <p><b>Unlike in Flink, one function object is called from several threads at once</b>, for different keys. One key's
 * calls never overlap. State handles are safe in fields, since each acts on the key of the thread that uses it. Any
 * other field must be constant or thread-safe.
 *
 * @param <I> the decoded records of the job's first input
 * @param <O> the main output
 */
public abstract class KeyedProcessFunction<I, O> {
    /** What a handler knows and can do. It works only on the handler's thread, until the handler returns. */
    public interface Context {
        /** The key as text. Null for a broadcast or rejected record. */
        String getCurrentKey();

        Bytes getCurrentKeyBytes();

        /** The record's event time or the timer's time. For an expiry or a window, {@link #stateTime}. Null if there is none. */
        Long timestamp();

        /** The event time that state is read and written as of, such as 1 ms before an event-time timer. */
        OptionalLong stateTime();

        TimerService timerService();

        /** Emits a copy of the value to a side output, which must have a sink. */
        <X> void output(OutputTag<X> tag, X value);

        /** Removes the key from all states, with its timers and its expiries that are not yet handled. */
        void erase();
    }

    /** Also tells which timer has fired. */
    public interface OnTimerContext extends Context {
        TimeDomain timeDomain();

        Bytes namespace();
    }

    /** Declares the states. It is called once, by {@link Job#of}. */
    public void open(RuntimeContext runtime) {}

    public abstract void processElement(I value, Context ctx, Collector<O> out) throws Exception;

    public void onTimer(long timestamp, OnTimerContext ctx, Collector<O> out) throws Exception {}

    /** Gets the last value of each expired entry of a {@code notifyOnExpiry} state. */
    public void onExpiry(StoredEntry entry, Context ctx, Collector<O> out) throws Exception {}

    /** Gets each window that closes, and each that a late write fires again. A job with such windows must have it. */
    public void onWindow(ClosedWindow window, Context ctx, Collector<O> out) throws Exception {}

    /** Gets each record that its input's handler does not. It can emit, but has no state and no timers. */
    public abstract void onRejected(Rejection rejection, Context ctx, Collector<O> out) throws Exception;

    /** By default, whether {@link #onTimer} is overridden. If not, setting a timer fails the run. */
    protected boolean handlesTimers() {
        return overrides("onTimer");
    }

    /** By default, whether {@link #onExpiry} is overridden. */
    protected boolean handlesExpiries() {
        return overrides("onExpiry");
    }

    /** By default, whether {@link #onWindow} is overridden. */
    protected boolean handlesWindows() {
        return overrides("onWindow");
    }

    private boolean overrides(String name) {
        return Arrays.stream(getClass().getMethods())
                .noneMatch(method ->
                        method.getName().equals(name) && method.getDeclaringClass() == KeyedProcessFunction.class);
    }
}
