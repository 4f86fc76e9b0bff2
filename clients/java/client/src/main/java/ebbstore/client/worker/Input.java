package ebbstore.client.worker;

import ebbstore.client.Bytes;
import ebbstore.client.Codec;
import ebbstore.client.Internals;
import ebbstore.v1.JobInput;
import java.time.Duration;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.ToLongFunction;

/**
 * Tells a job how to read one log. Its methods change it: set it up before you make a job with it. If one of its
 * functions throws, the record is rejected as unreadable.
 *
 * @param <R> what the source gives
 * @param <T> what the handler gets
 */
public final class Input<R, T> {
    /** Gives null to skip the record on purpose. */
    @FunctionalInterface
    public interface Decoder<R, T> {
        T decode(R record) throws Exception;
    }

    final JobInput.Builder message = JobInput.newBuilder();
    final Decoder<R, T> decoder;
    Function<? super T, Bytes> keySelector;
    ToLongFunction<? super T> timeSelector;
    /** Null unless the input is ordered. */
    Codec<T> codec;

    private Input(String name, Decoder<R, T> decoder) {
        message.setName(name);
        this.decoder = decoder;
    }

    /** The name is also that of the input's position. */
    public static <R, T> Input<R, T> of(String name, Decoder<R, T> decoder) {
        return new Input<>(name, decoder);
    }

    public String name() {
        return message.getName();
    }

    public boolean isBroadcast() {
        return message.getBroadcast();
    }

    public Input<R, T> keyBy(Function<? super T, String> key) {
        return keyByBytes(value -> Bytes.of(Objects.requireNonNull(key.apply(value), "The record has no key.")));
    }

    /** The key is the number's decimal text, as in the other languages' clients. */
    public Input<R, T> keyByLong(ToLongFunction<? super T> key) {
        return keyBy(value -> Long.toString(key.applyAsLong(value)));
    }

    public Input<R, T> keyByBytes(Function<? super T, Bytes> key) {
        keySelector = key;
        return this;
    }

    /** Instead of a key. The input's handler runs alone, and can write to state that is not keyed. */
    public Input<R, T> broadcast() {
        message.setBroadcast(true);
        return this;
    }

    /** A record that is more than {@code disorder} behind the input's highest time is late. */
    public Input<R, T> withEventTime(ToLongFunction<? super T> timeMs, Duration disorder) {
        message.setTimed(true).setDisorderMs(Internals.wholeMsOrZero("disorder", disorder));
        timeSelector = timeMs;
        return this;
    }

    /** Records wait in the store, in this codec, until the watermark reaches them. So they are handled in time order. */
    public Input<R, T> ordered(Codec<T> codec) {
        this.codec = Objects.requireNonNull(codec, "codec");
        message.setOrdered(true);
        return this;
    }

    /** After this much silence, the input holds back neither the watermark nor other inputs. */
    public Input<R, T> withIdleness(Duration idleAfter) {
        message.setIdleAfterMs(Internals.wholeMs("idleness", idleAfter));
        return this;
    }
}
