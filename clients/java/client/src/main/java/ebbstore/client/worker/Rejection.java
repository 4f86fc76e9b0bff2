package ebbstore.client.worker;

/**
 * A record that its input's handler does not get.
 *
 * @param reason late, unreadable, future, oversized or unstorable
 * @param record as the source gave it
 */
public record Rejection(String reason, String message, String input, SourceRecord<?> record) {}
