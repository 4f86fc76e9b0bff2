package ebbstore.client.worker;

/**
 * A record that its input's handler does not get.
 *
 * @param reason late, unreadable, future, oversized or unstorable
 * @param record as the source gave it. After it has waited for its turn, its value is the decoded one.
 */
public record Rejection(String reason, String message, String input, SourceRecord<?> record) {}
