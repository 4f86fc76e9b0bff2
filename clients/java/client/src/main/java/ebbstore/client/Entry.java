package ebbstore.client;

import java.util.OptionalLong;

/** A value with its timestamp and, under a TTL, its deadline. */
public record Entry<T>(T value, long timestampMs, OptionalLong expiresAtMs) {}
