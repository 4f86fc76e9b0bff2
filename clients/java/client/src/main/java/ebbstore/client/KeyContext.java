package ebbstore.client;

import ebbstore.client.transport.Runner;
import ebbstore.v1.EraseKey;
import ebbstore.v1.Operation;
import java.time.Duration;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;

/**
 * A key, with the namespace and time under which its state is used: what Flink calls the current key. It is
 * immutable, and cheap enough to make for each record.
 */
public final class KeyContext {
    private final Runner runner;
    /** Null for the state that is not keyed. */
    private final Bytes key;

    private final Bytes namespace;
    private final OptionalLong eventTimeMs;
    private final OptionalLong ttlMs;
    private final boolean isPeeking;

    KeyContext(Runner runner, Bytes key) {
        this(runner, key, Bytes.EMPTY, OptionalLong.empty(), OptionalLong.empty(), false);
    }

    private KeyContext(
            Runner runner,
            Bytes key,
            Bytes namespace,
            OptionalLong eventTimeMs,
            OptionalLong ttlMs,
            boolean isPeeking) {
        this.runner = runner;
        this.key = key;
        this.namespace = namespace;
        this.eventTimeMs = eventTimeMs;
        this.ttlMs = ttlMs;
        this.isPeeking = isPeeking;
    }

    /** The handle to a state that the store has. */
    public <S> S state(StateDeclaration<S, ?> descriptor) {
        if (descriptor.isKeyed() == (key == null)) {
            String remedy =
                    key == null ? "is keyed. Reach it through key(...)." : "is not keyed. Reach it through unkeyed().";
            throw new IllegalArgumentException("State \"" + descriptor.getName() + "\" " + remedy);
        }
        return descriptor.bind(
                new StateAccess(this, descriptor.getName(), runner.isTransaction() ? null : descriptor.declared()));
    }

    /** Separates several instances of a state under one key, such as one for each product. */
    public KeyContext inNamespace(Bytes namespace) {
        return new KeyContext(
                runner, key, Objects.requireNonNull(namespace, "namespace"), eventTimeMs, ttlMs, isPeeking);
    }

    public KeyContext inNamespace(String namespace) {
        return inNamespace(Bytes.of(namespace));
    }

    /** The time of the record being handled. State in event time is read and written as of it. */
    public KeyContext at(long eventTimeMs) {
        return new KeyContext(runner, key, namespace, OptionalLong.of(eventTimeMs), ttlMs, isPeeking);
    }

    /** Gives the entries that are written a TTL of their own. */
    public KeyContext withTtl(Duration ttl) {
        return new KeyContext(
                runner, key, namespace, eventTimeMs, OptionalLong.of(Durations.wholeMs("TTL", ttl)), isPeeking);
    }

    /** Makes reads renew and remove nothing. */
    public KeyContext peeking() {
        return new KeyContext(runner, key, namespace, eventTimeMs, ttlMs, true);
    }

    /** A timer is its key, namespace, domain and time: registering it twice makes one. */
    public CompletableFuture<Void> registerTimer(TimeDomain domain, long timeMs) {
        return runner.run(
                () -> newOperation().setSetTimer(timer(domain, timeMs)).build(), Messages::nothing);
    }

    public CompletableFuture<Void> deleteTimer(TimeDomain domain, long timeMs) {
        return runner.run(
                () -> newOperation().setDeleteTimer(timer(domain, timeMs)).build(), Messages::nothing);
    }

    /** Removes the key from every keyed state and namespace, with its timers and queued events. */
    public CompletableFuture<Erased> erase() {
        if (key == null) {
            throw new IllegalStateException("There is no key to erase. Reach one through key(...).");
        }
        return runner.run(
                () -> Operation.newBuilder()
                        .setKey(key.content)
                        .setEraseKey(EraseKey.getDefaultInstance())
                        .build(),
                result -> Erased.of(result.getErased()));
    }

    Operation.Builder newOperation() {
        return Operation.newBuilder().setKey(key().content).setNamespace(namespace.content);
    }

    KeyContext through(Runner other) {
        return new KeyContext(other, key, namespace, eventTimeMs, ttlMs, isPeeking);
    }

    Runner runner() {
        return runner;
    }

    Bytes key() {
        return key == null ? Bytes.EMPTY : key;
    }

    OptionalLong eventTimeMs() {
        return eventTimeMs;
    }

    OptionalLong ttlMs() {
        return ttlMs;
    }

    boolean isPeeking() {
        return isPeeking;
    }

    private static ebbstore.v1.Timer.Builder timer(TimeDomain domain, long timeMs) {
        return ebbstore.v1.Timer.newBuilder().setTimeDomain(domain.message).setTimeMs(timeMs);
    }
}
