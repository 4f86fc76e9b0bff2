package ebbstore.client;

import java.io.IOException;

/** Turns values into bytes and back. {@link Codecs} has the usual ones. */
public interface Codec<T> {
    byte[] encode(T value) throws IOException;

    /** The bytes are yours to keep. */
    T decode(byte[] bytes) throws IOException;

    /** Stored with the state, so that a program that expects another encoding is refused. Empty matches any. */
    default String name() {
        return "";
    }

    /** Whether the encoded bytes sort as the values do. If not, a range of such map keys cannot have bounds. */
    default boolean keepsOrder() {
        return true;
    }
}
