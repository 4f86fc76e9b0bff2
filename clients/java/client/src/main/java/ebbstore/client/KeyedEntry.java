package ebbstore.client;

/** What a scan finds. */
public record KeyedEntry<T>(Bytes key, Bytes namespace, Entry<T> entry) {}
