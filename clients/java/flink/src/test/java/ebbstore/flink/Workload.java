package ebbstore.flink;

import ebbstore.flink.Call.Verb;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** Seeded calls on few keys, at a pace that brings most entries to their deadline's millisecond or near it. */
final class Workload {
    static final long TTL_MS = 10;

    private static final int KEYS = 3;
    private static final int MAP_KEYS = 3;
    private static final int CALLS_PER_MS = 20;
    private static final int CALLS_PER_JUMP = 2000;

    private final SplittableRandom random;
    private final List<Subject> subjects;
    private long timeMs;
    private long lastElement;

    Workload(long seed, List<Subject> subjects) {
        this.random = new SplittableRandom(seed);
        this.subjects = subjects;
    }

    Call next() {
        timeMs += random.nextInt(CALLS_PER_MS) == 0 ? 1 : 0;
        timeMs += random.nextInt(CALLS_PER_JUMP) == 0 ? random.nextLong(3 * TTL_MS) : 0;
        Subject subject = pick(subjects);
        Verb verb = random.nextInt(25) == 0 ? Verb.CLEAR : pick(verbsOf(subject.kind()));
        int count = switch (verb) {
            case WRITE -> 1;
            case ADD_ALL, REPLACE -> random.nextInt(4);
            default -> 0;
        };
        // List elements are unique, so that one that comes twice can be told.
        List<Long> numbers = Stream.generate(
                        () -> subject.kind() == Subject.Kind.LIST ? ++lastElement : random.nextLong(-1000, 1000))
                .limit(count)
                .toList();
        return new Call(timeMs, subject, "k" + random.nextInt(KEYS), verb, "m" + random.nextInt(MAP_KEYS), numbers);
    }

    private static List<Verb> verbsOf(Subject.Kind kind) {
        return switch (kind) {
            case LIST ->
                List.of(Verb.READ, Verb.READ, Verb.READ, Verb.READ, Verb.WRITE, Verb.WRITE, Verb.ADD_ALL, Verb.REPLACE);
            case MAP ->
                List.of(
                        Verb.READ,
                        Verb.WRITE,
                        Verb.WRITE,
                        Verb.WRITE,
                        Verb.GET_ENTRY,
                        Verb.GET_ENTRY,
                        Verb.CONTAINS,
                        Verb.REMOVE,
                        Verb.IS_EMPTY);
            default -> List.of(Verb.READ, Verb.READ, Verb.WRITE);
        };
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
