package ebbstore.client;

import ebbstore.v1.Result;

/** What became of a write. */
public enum Outcome {
    STORED,
    /** A conditional write met a live entry, and left it. */
    EXISTS,
    /** The entry would already have expired in event time, or no window takes it, so nothing changed. */
    LATE;

    static Outcome of(Result result) {
        if (!result.hasOutcome()) {
            return STORED;
        }
        return result.getOutcome() == ebbstore.v1.Outcome.OUTCOME_LATE ? LATE : EXISTS;
    }
}
