package ebbstore.client;

import java.time.Duration;
import java.util.List;

/**
 * A state whose windows close, each with an {@link Event.Window}.
 *
 * @param <R> what a closed window holds
 * @param <D> the descriptor's own class
 */
public abstract sealed class WindowedStateDescriptor<S, T, R, D extends WindowedStateDescriptor<S, T, R, D>>
        extends StateDeclaration<S, T> permits WindowedAggregatingStateDescriptor, WindowedListStateDescriptor {
    WindowedStateDescriptor(StateDeclaration<?, T> content, WindowAssigner windows) {
        super(content.toMessage().toBuilder().setWindow(windows.message).setTimeDomain(windows.domain.message));
    }

    /** In event time: a window that has closed still takes writes for this long, and fires again for each. */
    public final D allowedLateness(Duration lateness) {
        message.getWindowBuilder().setAllowedLatenessMs(Durations.wholeMsOrZero("allowed lateness", lateness));
        return self();
    }

    abstract D self();

    abstract R resultOf(List<ebbstore.v1.Entry> entries);

    @Override
    final boolean notifies() {
        return true;
    }
}
