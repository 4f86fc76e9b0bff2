package ebbstore.client.worker;

import com.google.protobuf.ByteString;
import ebbstore.v1.Operation;
import ebbstore.v1.Put;
import ebbstore.v1.Result;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;

/** Calls of one key that run in order, and the state that the server sent with them. */
final class Chain<O> implements Runnable {
    /** One state's entry, as the server sent it or as the chain has written it since. */
    private static final class Carried {
        String state;
        boolean isEchoed;
        /** Null once the chain no longer knows the entry. */
        Result result;
        /** The last put, which takes the place of the result. */
        ByteString written;

        boolean isChanged;
    }

    private final Session<O> session;
    private final List<ebbstore.v1.Call> calls;
    /** For each call, or null. They are taken on arrival, since a record can be released before its last call has run. */
    private final List<PendingRecord<?, O>> records;

    private final Carried[] carried;
    private long earliestTimerMs = Long.MAX_VALUE;
    private boolean hasOwnTimes;

    /** Takes the entries that the first call lists from the iterator. */
    Chain(Session<O> session, List<ebbstore.v1.Call> calls, Iterator<Result> entries) {
        this.session = session;
        this.calls = calls;
        records = new ArrayList<>(calls.size());
        for (ebbstore.v1.Call call : calls) {
            records.add(call.hasRecord() ? session.records.get(call.getRecord()) : null);
        }
        ebbstore.v1.Call first = calls.get(0);
        carried = new Carried[first.getCarriedCount()];
        for (int index = 0; index < carried.length; index++) {
            carried[index] = new Carried();
            carried[index].state =
                    session.settings.job.states.get(first.getCarried(index)).getName();
            carried[index].isEchoed = first.getEchoedList().contains(first.getCarried(index));
            carried[index].result = entries.next();
        }
    }

    @Override
    public void run() {
        boolean goesOn = true;
        for (int index = 0; goesOn && !session.isOver(); index++) {
            goesOn = new Call<>(session, this, calls.get(index), records.get(index))
                    .run(index + 1 < calls.size() ? calls.get(index + 1) : null);
        }
    }

    /** Whether an operation had its own TTL or event time. The call that made it is the chain's last. */
    boolean hasOwnTimes() {
        return hasOwnTimes;
    }

    /** Whether the calls so far may have made an event that falls before the next call. */
    boolean mustHandBackBefore(ebbstore.v1.Call next) {
        return hasOwnTimes || (next.hasWatermarkMs() && earliestTimerMs <= next.getWatermarkMs());
    }

    /** Notes what the operation changes. Returns the result of a get that memory can answer, and otherwise null. */
    Result apply(Operation operation, boolean wantsWholeEntry) {
        hasOwnTimes |= operation.hasTtlMs() || operation.hasEventTimeMs();
        if (operation.hasSetTimer()
                && operation.getSetTimer().getTimeDomain() == ebbstore.v1.TimeDomain.TIME_DOMAIN_EVENT) {
            earliestTimerMs = Math.min(earliestTimerMs, operation.getSetTimer().getTimeMs());
        } else if (operation.hasEraseKey()) {
            Arrays.stream(carried).forEach(entry -> entry.result = null);
        }
        Carried entry = find(operation);
        if (entry == null) {
            return null;
        }
        if (operation.hasGet() && !operation.hasEventTimeMs()) {
            return wantsWholeEntry && (entry.isChanged || entry.isEchoed) ? null : resultOf(entry);
        }
        Put put = operation.getPut();
        boolean isPlain =
                !operation.hasEventTimeMs() && !operation.hasTtlMs() && !put.getIfAbsent() && !put.getIfNewer();
        entry.isChanged = true;
        entry.written = operation.hasPut() ? put.getValue() : null;
        entry.result = isPlain && (operation.hasPut() || operation.hasClear()) ? Result.getDefaultInstance() : null;
        return null;
    }

    /** Whether a get that memory has answered must still reach the server, as it can renew the entry. */
    boolean isEchoed(Operation get) {
        return !get.getPeek() && find(get).isEchoed;
    }

    private Carried find(Operation operation) {
        for (Carried entry : carried) {
            if (entry.state.equals(operation.getState())) {
                return entry.result != null && operation.getNamespace().isEmpty() ? entry : null;
            }
        }
        return null;
    }

    private static Result resultOf(Carried entry) {
        return entry.written == null
                ? entry.result
                : Result.newBuilder()
                        .setEntry(ebbstore.v1.Entry.newBuilder().setValue(entry.written))
                        .build();
    }
}
