package ebbstore.client.worker;

/** One record of a log. Offsets must rise, and may have gaps. */
public record SourceRecord<R>(long offset, R value) {}
