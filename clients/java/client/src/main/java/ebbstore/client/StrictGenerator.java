package ebbstore.client;

import com.fasterxml.jackson.core.JsonGenerationException;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.util.JsonGeneratorDelegate;
import java.io.IOException;

/**
 * Refuses what other languages would misread: NaN and infinity, which Jackson writes as strings, and lone surrogates.
 * Each check follows its write, when the generator's path has reached the part.
 */
final class StrictGenerator extends JsonGeneratorDelegate {
    private final boolean checksText;

    StrictGenerator(JsonGenerator generator, boolean checksText) {
        super(generator, false);
        this.checksText = checksText;
    }

    @Override
    public void writeNumber(double number) throws IOException {
        super.writeNumber(number);
        check(number);
    }

    @Override
    public void writeNumber(float number) throws IOException {
        super.writeNumber(number);
        check(number);
    }

    @Override
    public void writeArray(double[] numbers, int offset, int length) throws IOException {
        writeStartArray(numbers, length);
        for (int index = offset; index < offset + length; index++) {
            writeNumber(numbers[index]);
        }
        writeEndArray();
    }

    @Override
    public void writeFieldName(String name) throws IOException {
        super.writeFieldName(name);
        check(name);
    }

    @Override
    public void writeString(String text) throws IOException {
        super.writeString(text);
        check(text);
    }

    @Override
    public void writeString(char[] text, int offset, int length) throws IOException {
        writeString(new String(text, offset, length));
    }

    private void check(double number) throws IOException {
        if (!Double.isFinite(number)) {
            throw refusal("is " + number + " in Java, which JSON cannot hold.");
        }
    }

    private void check(String text) throws IOException {
        if (checksText && text != null && Bytes.indexOfLoneSurrogate(text) >= 0) {
            throw refusal("has a lone surrogate, which UTF-8 cannot hold.");
        }
    }

    private IOException refusal(String fault) {
        return new JsonGenerationException(
                JsonComparison.describe(getOutputContext().pathAsPointer()) + " " + fault, this);
    }
}
