package ebbstore.client;

import ebbstore.v1.Position;
import ebbstore.v1.Result;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Reads the parts that many of the contract's messages share. */
final class Messages {
    private Messages() {}

    static OptionalLong optional(boolean isSet, long value) {
        return isSet ? OptionalLong.of(value) : OptionalLong.empty();
    }

    static Optional<ebbstore.v1.Entry> entryIn(Result result) {
        return result.hasEntry() ? Optional.of(result.getEntry()) : Optional.empty();
    }

    static OptionalLong asOfIn(Result result) {
        return optional(result.hasAsOfMs(), result.getAsOfMs());
    }

    static Map<String, Long> offsetsOf(List<Position> positions) {
        return positions.stream().collect(Collectors.toUnmodifiableMap(Position::getSource, Position::getOffset));
    }

    static <M, T> List<T> listOf(List<M> messages, Function<M, T> reader) {
        return messages.stream().map(reader).toList();
    }

    static Void nothing(Object answer) {
        return null;
    }
}
