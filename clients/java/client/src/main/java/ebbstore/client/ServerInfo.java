package ebbstore.client;

import ebbstore.v1.DescribeServerResponse;
import java.time.Duration;

/** A server's version, and the limits that let a client reject a bad record before it fails a transaction. */
public record ServerInfo(
        String version,
        long maxKeyBytes,
        long maxValueBytes,
        long maxRequestBytes,
        long maxTransactionBytes,
        Duration maxTransactionTime,
        Duration maxTimeAhead) {
    static ServerInfo of(DescribeServerResponse server) {
        ebbstore.v1.Limits limits = server.getLimits();
        return new ServerInfo(
                server.getVersion(),
                limits.getKeyBytes(),
                limits.getValueBytes(),
                limits.getRequestBytes(),
                limits.getTransactionBytes(),
                Duration.ofMillis(limits.getTransactionMs()),
                Duration.ofMillis(limits.getFutureMs()));
    }
}
