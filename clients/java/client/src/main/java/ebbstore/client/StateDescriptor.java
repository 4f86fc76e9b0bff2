package ebbstore.client;

import ebbstore.v1.Scope;
import java.time.Duration;

/**
 * Declares a state. As in Flink, its methods change it: set it up before you open a store with it.
 *
 * @param <S> the handle to the state
 * @param <T> what one of its entries holds
 * @param <D> the descriptor's own class
 */
public abstract class StateDescriptor<S, T, D extends StateDescriptor<S, T, D>> {
    final ebbstore.v1.StateDescriptor.Builder message = ebbstore.v1.StateDescriptor.newBuilder();
    private final String name;

    StateDescriptor(String name, String codecName) {
        this.name = name;
        message.setName(name).setCodec(codecName);
    }

    public final String getName() {
        return name;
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

    abstract S bind(StateAccess access);

    abstract T contentOf(ebbstore.v1.Entry entry);

    final Entry<T> entryOf(ebbstore.v1.Entry entry) {
        return new Entry<>(
                contentOf(entry),
                entry.getTimestampMs(),
                Messages.optional(entry.hasExpiresAtMs(), entry.getExpiresAtMs()));
    }

    final boolean isKeyed() {
        return message.getScopeValue() == Scope.SCOPE_UNSPECIFIED_VALUE;
    }

    /** Building changes a builder, and threads may share a descriptor. */
    final synchronized ebbstore.v1.StateDescriptor toMessage() {
        return message.build();
    }
}
