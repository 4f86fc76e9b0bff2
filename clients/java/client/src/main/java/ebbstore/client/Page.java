package ebbstore.client;

import com.google.protobuf.ByteString;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** A page can be short, or empty, and still have a next one. */
public record Page<T>(List<T> items, Optional<Bytes> nextToken) {
    static <M, T> Page<T> of(List<M> messages, Function<M, T> reader, ByteString nextToken) {
        return new Page<>(
                Messages.listOf(messages, reader),
                nextToken.isEmpty() ? Optional.empty() : Optional.of(new Bytes(nextToken)));
    }
}
