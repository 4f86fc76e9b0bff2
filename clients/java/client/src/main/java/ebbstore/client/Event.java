package ebbstore.client;

/** A timer that is due, an entry that has expired, or a window that has closed. It stays due until it is acknowledged. */
public sealed interface Event {
    /** What acknowledges it. */
    Bytes token();

    Bytes key();

    Bytes namespace();

    record Timer(Bytes token, Bytes key, Bytes namespace, TimeDomain domain, long timeMs) implements Event {}

    /** The entry has its last content. */
    record Expiry(Bytes token, Bytes key, Bytes namespace, StoredEntry entry) implements Event {}

    record Window(Bytes token, Bytes key, Bytes namespace, ClosedWindow window) implements Event {}
}
