package ebbstore.client;

import java.time.Duration;

/**
 * Declares a state. As in Flink, its methods change it: set it up before you open a store with it.
 *
 * @param <S> the handle to the state
 * @param <T> what one of its entries holds
 * @param <D> the descriptor's own class
 */
public abstract class StateDescriptor<S, T, D extends StateDescriptor<S, T, D>> extends StateDeclaration<S, T> {
    StateDescriptor(String name, String codecName) {
        super(ebbstore.v1.StateDescriptor.newBuilder()
                .setName(Bytes.wellFormed(name))
                .setCodec(Bytes.wellFormed(codecName)));
    }

    public final D enableTimeToLive(StateTtlConfig ttl) {
        message.setTtl(ttl.message);
        return self();
    }

    /** A TTL that writes renew, and that hides what has expired. */
    public final D enableTimeToLive(Duration ttl) {
        return enableTimeToLive(StateTtlConfig.newBuilder(ttl).build());
    }

    /** Stamps entries with their records' times, and expires them by the watermark. */
    public final D inEventTime() {
        message.setTimeDomain(TimeDomain.EVENT_TIME.message);
        return self();
    }

    /** Queues an {@link Event.Expiry}, with the last value, for each entry that expires. */
    public final D notifyOnExpiry() {
        message.setNotifyOnExpiry(true);
        return self();
    }

    abstract D self();
}
