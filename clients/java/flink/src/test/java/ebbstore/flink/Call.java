package ebbstore.flink;

import java.util.List;

/** One operation, at a processing time. A write stores its numbers. */
record Call(long timeMs, Subject subject, String key, Verb verb, String mapKey, List<Long> numbers) {
    enum Verb {
        /** Reads all that the state holds. */
        READ,
        /** Updates a value, puts a map entry, or adds to the other kinds. */
        WRITE,
        CLEAR,
        ADD_ALL,
        REPLACE,
        GET_ENTRY,
        CONTAINS,
        REMOVE,
        IS_EMPTY
    }

    static Call of(long timeMs, Subject subject, Verb verb) {
        return new Call(timeMs, subject, "k", verb, "m", List.of(1L));
    }

    long number() {
        return numbers.get(0);
    }

    Call with(Verb other) {
        return new Call(timeMs, subject, key, other, mapKey, numbers);
    }
}
