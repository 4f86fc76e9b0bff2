package ebbstore.bench;

import java.nio.ByteBuffer;

/** The 16 bytes that a session job keeps for each key: the deadline, and the count of records. */
final class SessionValue {
    private SessionValue() {}

    /** The session is null before its first record. */
    static byte[] extend(byte[] session, long deadlineMs) {
        return ByteBuffer.allocate(2 * Long.BYTES)
                .putLong(deadlineMs)
                .putLong(session == null ? 1 : count(session) + 1)
                .array();
    }

    static long deadlineMs(byte[] session) {
        return ByteBuffer.wrap(session).getLong(0);
    }

    static long count(byte[] session) {
        return ByteBuffer.wrap(session).getLong(Long.BYTES);
    }
}
