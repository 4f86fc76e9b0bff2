package ebbstore.client;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.protobuf.ByteString;
import ebbstore.client.transport.Errors;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.function.Function;

/** The codecs that all of ebbstore's clients share. */
public final class Codecs {
    private static final Codec<byte[]> BYTES = of("", bytes -> bytes, bytes -> bytes);
    private static final Codec<String> STRING =
            of("string", text -> Bytes.wellFormed(text).getBytes(StandardCharsets.UTF_8), Codecs::textOf);
    private static final Codec<Long> INT64 = of("int64", Codecs::bytesOf, Codecs::longOf);
    private static final Codec<Instant> TIMESTAMP =
            of("timestamp", time -> bytesOf(millisecondsOf(time)), bytes -> Instant.ofEpochMilli(longOf(bytes)));

    private Codecs() {}

    /** It has no name, and so reads any state. */
    public static Codec<byte[]> bytes() {
        return BYTES;
    }

    /** UTF-8. */
    public static Codec<String> string() {
        return STRING;
    }

    /** Eight bytes that sort as the numbers do. */
    public static Codec<Long> int64() {
        return INT64;
    }

    /** Whole milliseconds since 1970, in the bytes of {@link #int64}. */
    public static Codec<Instant> timestamp() {
        return TIMESTAMP;
    }

    /** Plain JSON in UTF-8, by Jackson. What would not come back equal is refused. It keeps no order. */
    public static <T> Codec<T> json(Class<T> type) {
        return json(JsonCodec.MAPPER, type);
    }

    public static <T> Codec<T> json(TypeReference<T> type) {
        return json(JsonCodec.MAPPER, type);
    }

    public static <T> Codec<T> json(ObjectMapper mapper, Class<T> type) {
        return new JsonCodec<>(mapper, mapper.constructType(type));
    }

    public static <T> Codec<T> json(ObjectMapper mapper, TypeReference<T> type) {
        return new JsonCodec<>(mapper, mapper.constructType(type));
    }

    public static <T> Codec<T> of(String name, Function<T, byte[]> encoder, Function<byte[], T> decoder) {
        return new Codec<>() {
            @Override
            public byte[] encode(T value) {
                return encoder.apply(value);
            }

            @Override
            public T decode(byte[] bytes) {
                return decoder.apply(bytes);
            }

            @Override
            public String name() {
                return name;
            }
        };
    }

    static <T> ByteString encode(Codec<T> codec, T value) {
        if (value == null) {
            throw Errors.invalid("A state cannot hold null. Clear or remove the entry instead.");
        }
        try {
            return ByteString.copyFrom(codec.encode(value));
        } catch (IOException | RuntimeException cause) {
            throw Errors.codecFailed("encode a value", cause);
        }
    }

    static <T> T decode(Codec<T> codec, ByteString stored) {
        try {
            return codec.decode(stored.toByteArray());
        } catch (IOException | RuntimeException cause) {
            throw Errors.codecFailed("decode what is stored", cause);
        }
    }

    /** For a result in an Optional, where a null that another client stored would pass for an absent entry. */
    static <T> T decodeNonNull(Codec<T> codec, ByteString stored) {
        return nonNull(decode(codec, stored));
    }

    static <T> T nonNull(T value) {
        if (value == null) {
            throw Errors.codecFailed(
                    "decode what is stored",
                    new IOException("It is null, which only entry() can tell from an absent value."));
        }
        return value;
    }

    private static String textOf(byte[] bytes) {
        try {
            return StandardCharsets.UTF_8
                    .newDecoder()
                    .decode(ByteBuffer.wrap(bytes))
                    .toString();
        } catch (CharacterCodingException cause) {
            throw new IllegalArgumentException("The bytes are not UTF-8. Read them with Codecs.bytes().", cause);
        }
    }

    /** With the sign bit flipped, negative numbers sort first. */
    private static byte[] bytesOf(long number) {
        return ByteBuffer.allocate(Long.BYTES).putLong(number ^ Long.MIN_VALUE).array();
    }

    private static long longOf(byte[] bytes) {
        if (bytes.length != Long.BYTES) {
            throw new IllegalArgumentException("An int64 or a timestamp takes 8 bytes, and these are " + bytes.length
                    + ". Read them with the codec that wrote them.");
        }
        return ByteBuffer.wrap(bytes).getLong() ^ Long.MIN_VALUE;
    }

    private static long millisecondsOf(Instant time) {
        if (time.getNano() % 1_000_000 != 0) {
            throw new IllegalArgumentException(
                    time + " is finer than a millisecond. Store truncatedTo(ChronoUnit.MILLIS) of it.");
        }
        try {
            return time.toEpochMilli();
        } catch (ArithmeticException cause) {
            throw new IllegalArgumentException(
                    time + " does not fit in 64 bits of milliseconds. For an open bound, pass null.", cause);
        }
    }
}
