package ebbstore.client;

import ebbstore.v1.Get;
import ebbstore.v1.Operation;
import ebbstore.v1.Scope;
import java.time.Duration;
import java.util.Optional;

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
    private volatile ebbstore.v1.StateDescriptor declared;

    StateDescriptor(String name, String codecName) {
        this.name = name;
        message.setName(Bytes.wellFormed(name)).setCodec(Bytes.wellFormed(codecName));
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

    /** The kind and the codecs, with which the server refuses a caller that would misread the state. */
    final ebbstore.v1.StateDescriptor declared() {
        if (declared == null) {
            declared = toMessage().toBuilder()
                    .clearName()
                    .clearTtl()
                    .clearTimeDomain()
                    .clearScope()
                    .clearNotifyOnExpiry()
                    .build();
        }
        return declared;
    }

    /** For a state that notifies: a read that changes nothing, and fails if the declaration no longer holds. */
    final Optional<Operation> pollCheck() {
        if (!message.getNotifyOnExpiry()) {
            return Optional.empty();
        }
        Operation.Builder peek =
                Operation.newBuilder().setState(name).setPeek(true).setDeclared(declared());
        if (message.hasList() || message.hasMap()) {
            peek.getRangeBuilder().setCountOnly(true).setLimit(1);
        } else {
            peek.setGet(Get.getDefaultInstance());
        }
        return Optional.of(peek.build());
    }

    /** Building changes a builder, and threads may share a descriptor. */
    final synchronized ebbstore.v1.StateDescriptor toMessage() {
        return message.build();
    }
}
