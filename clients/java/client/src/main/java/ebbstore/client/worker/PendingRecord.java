package ebbstore.client.worker;

import ebbstore.client.Bytes;
import ebbstore.client.Internals;
import ebbstore.v1.WaitedRecord;
import java.util.OptionalLong;

/** A record that the server has heard of. If it is unreadable, it has an error instead of a value, key and time. */
record PendingRecord<T, O>(
        Job.Route<?, T, O> route, SourceRecord<?> source, T value, Bytes key, long timeMs, Exception error) {
    /** One that comes back from the store, where only its decoded value was kept. */
    static <T, O> PendingRecord<T, O> of(Job.Route<?, T, O> route, WaitedRecord waited, long timeMs) {
        T value = Internals.decode(route.input().codec, waited.getPayload());
        return new PendingRecord<>(
                route,
                new SourceRecord<>(waited.getOffset(), value),
                value,
                Internals.bytesOf(waited.getKey()),
                timeMs,
                null);
    }

    OptionalLong time() {
        return Internals.optional(error == null && route.input().timeSelector != null, timeMs);
    }

    void process(Call<O> call, boolean isLate) throws Exception {
        if (isLate) {
            route.lateHandler().processElement(value, call, call);
        } else {
            route.handler().processElement(value, call, call);
        }
    }

    Rejection rejection(ebbstore.v1.Rejection rejection) {
        String message = error == null ? rejection.getMessage() : Call.messageOf(error);
        return new Rejection(rejection.getReason(), message, route.input().name(), source);
    }
}
