package ebbstore.client;

import com.google.protobuf.ByteString;

/** An immutable byte string: a key, a namespace or a token. */
public final class Bytes {
    public static final Bytes EMPTY = new Bytes(ByteString.EMPTY);

    final ByteString content;

    Bytes(ByteString content) {
        this.content = content;
    }

    public static Bytes of(byte[] bytes) {
        return new Bytes(ByteString.copyFrom(bytes));
    }

    /** The text in UTF-8. */
    public static Bytes of(String text) {
        return new Bytes(ByteString.copyFromUtf8(wellFormed(text)));
    }

    /** Java would encode half a surrogate pair as a question mark, and so make one key of two. */
    static String wellFormed(String text) {
        int index = indexOfLoneSurrogate(text);
        if (index >= 0) {
            throw new IllegalArgumentException(
                    "UTF-8 cannot hold the lone surrogate at index " + index + " of the text.");
        }
        return text;
    }

    /** Gives -1 if there is none. */
    static int indexOfLoneSurrogate(String text) {
        for (int index = 0; index < text.length(); ) {
            int codePoint = text.codePointAt(index);
            if (codePoint >= Character.MIN_SURROGATE && codePoint <= Character.MAX_SURROGATE) {
                return index;
            }
            index += Character.charCount(codePoint);
        }
        return -1;
    }

    public byte[] toByteArray() {
        return content.toByteArray();
    }

    /** The bytes as UTF-8, for display: what is not UTF-8 shows as U+FFFD. Use a Bytes itself as a key. */
    @Override
    public String toString() {
        return content.toStringUtf8();
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Bytes bytes && content.equals(bytes.content);
    }

    @Override
    public int hashCode() {
        return content.hashCode();
    }
}
