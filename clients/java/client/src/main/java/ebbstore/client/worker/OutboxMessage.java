package ebbstore.client.worker;

import java.util.List;
import java.util.OptionalLong;

/**
 * An output as its sink has encoded it. Workers in all languages share this form.
 *
 * @param id the output's
 * @param destination such as a topic, or empty for the sink's default
 * @param key may be null
 * @param value null for a tombstone
 */
public record OutboxMessage(
        String id, String destination, byte[] key, byte[] value, OptionalLong timeMs, List<Header> headers) {
    /** Its value may be null. */
    public record Header(String name, byte[] value) {}
}
