package ebbstore.client;

/**
 * What one erasure of a key removed.
 *
 * @param more the key has more than one operation removes: erase it again
 */
public record Erased(long entries, long timers, boolean more) {
    static Erased of(ebbstore.v1.Erased erased) {
        return new Erased(erased.getEntries(), erased.getTimers(), erased.getMore());
    }
}
