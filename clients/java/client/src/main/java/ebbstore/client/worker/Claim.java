package ebbstore.client.worker;

import java.util.Map;

/**
 * Where a worker resumes.
 *
 * @param epoch higher than any earlier owner's
 * @param positions the next offset of each input that has one
 */
public record Claim(long epoch, Map<String, Long> positions) {}
