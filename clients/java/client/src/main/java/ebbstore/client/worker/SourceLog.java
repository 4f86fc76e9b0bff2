package ebbstore.client.worker;

import java.util.OptionalInt;

/**
 * What a source knows of its log. It is stored with the position.
 *
 * @param id tells the log from any other of the same name, or is empty if it is not known
 * @param epoch such as Kafka's leader epoch, by which the source can tell later whether the log was cut short
 */
public record SourceLog(String id, OptionalInt epoch) {
    public static final SourceLog UNKNOWN = new SourceLog("", OptionalInt.empty());
}
