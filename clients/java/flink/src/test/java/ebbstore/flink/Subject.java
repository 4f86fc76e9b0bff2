package ebbstore.flink;

import java.util.ArrayList;
import java.util.List;

/** A state under comparison, which each side declares in its own way. Neither cleans it up in the background. */
record Subject(Kind kind, boolean renewsOnRead, boolean returnsExpired, long ttlMs, InSnapshots expiredInSnapshots) {
    enum Kind {
        VALUE,
        LIST,
        MAP,
        REDUCING,
        AGGREGATING
    }

    enum InSnapshots {
        KEPT,
        LEFT_OUT,
        /** Neither side is told. */
        BY_DEFAULT
    }

    /** Five kinds, under both update types and both visibilities. */
    static List<Subject> all(long ttlMs, InSnapshots expiredInSnapshots) {
        List<Subject> subjects = new ArrayList<>();
        for (Kind kind : Kind.values()) {
            for (boolean renewsOnRead : List.of(false, true)) {
                for (boolean returnsExpired : List.of(false, true)) {
                    subjects.add(new Subject(kind, renewsOnRead, returnsExpired, ttlMs, expiredInSnapshots));
                }
            }
        }
        return subjects;
    }

    String name() {
        return kind
                + (renewsOnRead ? ".OnReadAndWrite" : ".OnCreateAndWrite")
                + (returnsExpired ? ".ReturnExpired" : ".NeverReturnExpired");
    }
}
