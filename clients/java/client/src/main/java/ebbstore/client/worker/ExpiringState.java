package ebbstore.client.worker;

import ebbstore.client.KeyContext;
import ebbstore.client.State;
import ebbstore.client.StateDeclaration;
import java.time.Duration;
import java.util.function.Function;

/** A state without windows, which can have a TTL. */
public abstract class ExpiringState<H extends State, S> extends ScopedState<H, S> {
    ExpiringState(KeyContext scope, StateDeclaration<? extends H, ?> descriptor, Function<KeyContext, S> rebind) {
        super(scope, descriptor, rebind);
    }

    /** A view whose writes have a TTL of their own. */
    public final S withTtl(Duration ttl) {
        return rebind.apply(scope.withTtl(ttl));
    }

    /** A view whose reads renew and remove nothing. */
    public final S peeking() {
        return rebind.apply(scope.peeking());
    }
}
