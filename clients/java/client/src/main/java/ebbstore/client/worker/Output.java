package ebbstore.client.worker;

import ebbstore.client.Bytes;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * What a sink gets.
 *
 * @param id a replay gives the same id again, so a consumer can drop repeats by it
 * @param key empty for the output of a broadcast or rejected record
 * @param timeMs the event time
 */
public record Output<O>(String id, Optional<Bytes> key, O value, OptionalLong timeMs) {}
