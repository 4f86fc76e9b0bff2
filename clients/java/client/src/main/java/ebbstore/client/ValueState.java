package ebbstore.client;

import ebbstore.v1.Expect;
import ebbstore.v1.Get;
import ebbstore.v1.Operation;
import ebbstore.v1.Put;
import ebbstore.v1.Touch;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** One key's value. */
public final class ValueState<T> implements SingleEntryState<T> {
    private final StateAccess access;
    private final ValueStateDescriptor<T> descriptor;
    private final Codec<T> codec;

    ValueState(StateAccess access, ValueStateDescriptor<T> descriptor, Codec<T> codec) {
        this.access = access;
        this.descriptor = descriptor;
        this.codec = codec;
    }

    public CompletableFuture<Optional<T>> value() {
        return access.send(this::getOperation, descriptor::valueIn);
    }

    @Override
    public CompletableFuture<Optional<Entry<T>>> entry() {
        return access.entry(descriptor::contentOf);
    }

    public CompletableFuture<Outcome> update(T value) {
        return access.send(() -> putOperation(value), Outcome::of);
    }

    /** Leaves a live entry as it is. */
    public CompletableFuture<Outcome> updateIfAbsent(T value) {
        return access.put(() -> putOf(value).setIfAbsent(true));
    }

    /** Leaves a live entry as it is if its timestamp is later than this write's event time. */
    public CompletableFuture<Outcome> updateIfNewer(T value) {
        return access.put(() -> putOf(value).setIfNewer(true));
    }

    /** Fails with {@code EXPECTATION_FAILED} unless the entry holds the value's bytes. */
    public CompletableFuture<Void> expect(T value) {
        return access.expect(() -> Expect.newBuilder().setValue(Codecs.encode(codec, value)));
    }

    public CompletableFuture<Void> expectAbsent() {
        return access.expect(Expect::newBuilder);
    }

    /** Renews the entry without reading it. Gives whether there was a live one. */
    public CompletableFuture<Boolean> touch() {
        return access.touch(Touch::getDefaultInstance);
    }

    @Override
    public CompletableFuture<Void> clear() {
        return access.clear();
    }

    Operation getOperation() {
        return access.newRead().setGet(Get.getDefaultInstance()).build();
    }

    Operation putOperation(T value) {
        return access.newWrite().setPut(putOf(value)).build();
    }

    private Put.Builder putOf(T value) {
        return Put.newBuilder().setValue(Codecs.encode(codec, value));
    }
}
