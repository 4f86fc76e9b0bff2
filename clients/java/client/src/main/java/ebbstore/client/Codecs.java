package ebbstore.client;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.protobuf.ByteString;
import ebbstore.client.transport.Errors;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.function.Function;

/** The codecs that all of ebbstore's clients share. */
public final class Codecs {
    private static final Codec<byte[]> BYTES = of("", bytes -> bytes, bytes -> bytes);
    private static final Codec<String> STRING = of(
            "string",
            text -> Bytes.wellFormed(text).getBytes(StandardCharsets.UTF_8),
            bytes -> new String(bytes, StandardCharsets.UTF_8));

    private Codecs() {}

    /** It has no name, and so reads any state. */
    public static Codec<byte[]> bytes() {
        return BYTES;
    }

    /** UTF-8. */
    public static Codec<String> string() {
        return STRING;
    }

    /** Plain JSON in UTF-8, by Jackson. NaN and infinity are refused. */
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
}
