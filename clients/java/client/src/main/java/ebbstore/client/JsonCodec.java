package ebbstore.client;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JavaType;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.ObjectWriter;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.io.StringWriter;

/**
 * JSON as the other languages' clients write it. Jackson converts and drops silently in many ways, which depend on the
 * mapper and on annotations. So the codec makes each conversion in both directions, and compares.
 */
final class JsonCodec<T> implements Codec<T> {
    /** Jackson's defaults would read 1.5 as 1, and pass over whatever follows a value. */
    static final ObjectMapper MAPPER = JsonMapper.builder()
            .disable(DeserializationFeature.ACCEPT_FLOAT_AS_INT)
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .build();

    private final ObjectReader reader;
    private final ObjectReader exactReader;
    private final ObjectWriter writer;

    JsonCodec(ObjectMapper mapper, JavaType type) {
        reader = mapper.readerFor(type);
        exactReader = mapper.reader()
                .with(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS, DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
                .with(StreamReadFeature.STRICT_DUPLICATE_DETECTION);
        // A class that is only read may have no getters. If one is written, the comparison finds what it loses.
        writer = mapper.writer().without(SerializationFeature.FAIL_ON_EMPTY_BEANS);
    }

    @Override
    public byte[] encode(T value) throws IOException {
        String text = write(value, true);
        try {
            ValueComparison.check(value, reader.readValue(text));
        } catch (JsonProcessingException cause) {
            throw new IOException("Its JSON cannot be read back. " + cause.getMessage(), cause);
        }
        return Codecs.string().encode(text);
    }

    @Override
    public T decode(byte[] bytes) throws IOException {
        String text = Codecs.string().decode(bytes);
        T value = reader.readValue(text);
        // An escaped lone surrogate that is already stored stays readable, since a String can hold it.
        String rewritten = write(value, false);
        if (!rewritten.equals(text)) {
            JsonComparison.check(exactReader.readTree(text), exactReader.readTree(rewritten));
        }
        return value;
    }

    @Override
    public String name() {
        return "json";
    }

    @Override
    public boolean keepsOrder() {
        return false;
    }

    private String write(T value, boolean checksText) throws IOException {
        // Written straight to bytes, astral characters would be escaped, and map keys differ from other clients'.
        StringWriter text = new StringWriter();
        try (JsonGenerator generator = new StrictGenerator(writer.createGenerator(text), checksText)) {
            writer.writeValue(generator, value);
        }
        return text.toString();
    }
}
