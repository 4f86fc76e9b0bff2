package ebbstore.client;

import java.util.Map;

/** What a restored store holds. */
public record Restored(long entries, Map<String, Long> positions) {}
