package ebbstore.client;

import ebbstore.v1.WindowType;
import java.time.Duration;

/** A sum, minimum, maximum or stats of each key's recent past. It makes no events. */
public final class RollingStateDescriptor<I, O> extends StateDeclaration<RollingState<I, O>, O> {
    private final Fold.OnServer<I, O> fold;

    RollingStateDescriptor(StateDeclaration<?, O> content, Fold<I, O> fold, Duration last, Duration every) {
        super(content.toMessage().toBuilder()
                .setWindow(WindowAssigner.sliding(WindowType.WINDOW_TYPE_ROLLING, last, every, Duration.ZERO)));
        this.fold = fold.forWindows(getName());
    }

    /** Goes by the records' times, instead of the server's clock. */
    public RollingStateDescriptor<I, O> inEventTime() {
        message.setTimeDomain(TimeDomain.EVENT_TIME.message);
        return this;
    }

    /** Moves the starts of the steps, such as to local midnight. */
    public RollingStateDescriptor<I, O> withOffset(Duration offset) {
        message.getWindowBuilder().setOffsetMs(WindowAssigner.offsetMs(offset));
        return this;
    }

    @Override
    RollingState<I, O> bind(StateAccess access) {
        return new RollingState<>(access, fold);
    }

    @Override
    O contentOf(ebbstore.v1.Entry entry) {
        return fold.resultOf(entry);
    }
}
