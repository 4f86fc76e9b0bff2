package ebbstore.client;

import com.google.protobuf.ByteString;
import ebbstore.client.transport.Connection;
import ebbstore.client.transport.Runner;
import ebbstore.v1.Position;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/** Opens parts of this package to {@code ebbstore.client.worker}. It is no part of the API. */
public final class Internals {
    private Internals() {}

    public static Connection connectionOf(EbbClient client) {
        return client.connection;
    }

    /** Its operations have an empty key, which the server fills in. */
    public static KeyContext currentKey(Runner runner) {
        return new KeyContext(runner, Bytes.EMPTY);
    }

    public static KeyContext scopeOf(StateDeclaration<?, ?> state, Runner runner) {
        return state.isKeyed() ? currentKey(runner) : new KeyContext(runner, null);
    }

    public static ebbstore.v1.StateDescriptor messageOf(StateDeclaration<?, ?> state) {
        return state.toMessage();
    }

    public static Bytes bytesOf(ByteString content) {
        return new Bytes(content);
    }

    public static ByteString contentOf(Bytes bytes) {
        return bytes.content;
    }

    public static Event eventOf(ebbstore.v1.Event event) {
        return DueEvents.eventOf(event);
    }

    public static Map<String, Long> offsetsOf(List<Position> positions) {
        return Messages.offsetsOf(positions);
    }

    public static OptionalLong optional(boolean isSet, long value) {
        return Messages.optional(isSet, value);
    }

    public static long wholeMs(String what, Duration duration) {
        return Durations.wholeMs(what, duration);
    }

    public static long wholeMsOrZero(String what, Duration duration) {
        return Durations.wholeMsOrZero(what, duration);
    }

    public static <T> ByteString encode(Codec<T> codec, T value) {
        return Codecs.encode(codec, value);
    }

    public static <T> T decode(Codec<T> codec, ByteString stored) {
        return Codecs.decode(codec, stored);
    }

    public static <T> T copyOf(String what, T value) {
        return DeepCopy.of(what, value);
    }
}
