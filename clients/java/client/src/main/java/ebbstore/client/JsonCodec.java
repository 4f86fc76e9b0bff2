package ebbstore.client;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.util.JsonGeneratorDelegate;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JavaType;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.ObjectWriter;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.io.StringWriter;
import java.util.Arrays;

/** JSON as the other languages' clients write it. */
final class JsonCodec<T> implements Codec<T> {
    /** Jackson's defaults would read 1.5 as 1, and pass over whatever follows a value. */
    static final ObjectMapper MAPPER = JsonMapper.builder()
            .disable(DeserializationFeature.ACCEPT_FLOAT_AS_INT)
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .build();

    private final ObjectReader reader;
    private final ObjectWriter writer;

    JsonCodec(ObjectMapper mapper, JavaType type) {
        reader = mapper.readerFor(type);
        writer = mapper.writer();
    }

    @Override
    public byte[] encode(T value) throws IOException {
        // Written straight to bytes, astral characters would be escaped, and map keys differ from other clients'.
        StringWriter text = new StringWriter();
        try (JsonGenerator generator = new FiniteNumbers(writer.createGenerator(text))) {
            writer.writeValue(generator, value);
        }
        return Codecs.string().encode(text.toString());
    }

    @Override
    public T decode(byte[] bytes) throws IOException {
        return reader.readValue(bytes);
    }

    @Override
    public String name() {
        return "json";
    }

    /** Jackson would write NaN as a string, which another language would then take for one. */
    private static final class FiniteNumbers extends JsonGeneratorDelegate {
        FiniteNumbers(JsonGenerator generator) {
            super(generator, false);
        }

        @Override
        public void writeNumber(double number) throws IOException {
            check(number);
            super.writeNumber(number);
        }

        @Override
        public void writeNumber(float number) throws IOException {
            check(number);
            super.writeNumber(number);
        }

        @Override
        public void writeArray(double[] numbers, int offset, int length) throws IOException {
            Arrays.stream(numbers, offset, offset + length).forEach(FiniteNumbers::check);
            super.writeArray(numbers, offset, length);
        }

        private static void check(double number) {
            if (!Double.isFinite(number)) {
                throw new IllegalArgumentException("JSON cannot hold " + number + ".");
            }
        }
    }
}
