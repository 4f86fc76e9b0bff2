package ebbstore.flink;

import static org.assertj.core.api.Assertions.assertThat;

import ebbstore.flink.Call.Verb;
import ebbstore.flink.FlinkSide.Backend;
import ebbstore.flink.Subject.InSnapshots;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Apache Flink as the judge of ebbstore's TTL. {@code -Dseed=N} gives other calls. */
@Tag("flink")
class FlinkComparisonTest extends WithServer {
    private static final long SEED = Long.getLong("seed", 1);
    private static final long TTL_MS = Workload.TTL_MS;
    private static final int ROUNDS = 4;
    private static final int CALLS_PER_ROUND = 30_000;

    private FlinkSide flink;

    @AfterEach
    void stopFlink() throws Exception {
        if (flink != null) {
            flink.close();
        }
    }

    @ParameterizedTest
    @EnumSource
    void seededCallsGetTheSameAnswers(Backend backend) throws Exception {
        List<Subject> subjects = Subject.all(TTL_MS, InSnapshots.KEPT);
        flink = new FlinkSide(backend, subjects);
        EbbSide ebbstore = new EbbSide(client, subjects);
        Referee referee = new Referee(flink);
        Workload workload = new Workload(SEED + backend.ordinal(), subjects);
        for (int round = 0; round < ROUNDS; round++) {
            List<Call> calls =
                    Stream.generate(workload::next).limit(CALLS_PER_ROUND).toList();
            Iterator<Optional<?>> answers = ebbstore.answers(calls).iterator();
            for (Call call : calls) {
                referee.check(call, answers.next());
            }
            long timeMs = calls.get(CALLS_PER_ROUND - 1).timeMs();
            flink.restore(timeMs, subjects);
            ebbstore.restore(timeMs, subjects);
        }
        System.out.printf(
                "%s: %d calls agree, but for %d times that isEmpty counted expired entries and %d expired list elements that Flink repeated%n",
                backend, referee.calls, referee.mapsOfOnlyExpiredEntries, referee.repeatedListElements);
        assertThat(referee.mapsOfOnlyExpiredEntries).isPositive();
        assertThat(referee.repeatedListElements).isPositive();
    }

    @ParameterizedTest
    @EnumSource
    void aLongerTtlExtendsLiveEntriesAlike(Backend backend) throws Exception {
        assertThat(revivedOnlyByFlink(backend, InSnapshots.KEPT, TTL_MS - 1, 2 * TTL_MS))
                .isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void aLongerTtlRevivesExpiredEntriesOnlyInFlink(Backend backend) throws Exception {
        List<Subject> revived = revivedOnlyByFlink(backend, InSnapshots.KEPT, TTL_MS, 2 * TTL_MS);
        System.out.printf("%s: a longer TTL revived %d states in Flink%n", backend, revived.size());
        assertThat(revived).isEqualTo(Subject.all(2 * TTL_MS, InSnapshots.KEPT));
    }

    @ParameterizedTest
    @EnumSource
    void snapshotsCanLeaveExpiredEntriesOutAlike(Backend backend) throws Exception {
        assertThat(revivedOnlyByFlink(backend, InSnapshots.LEFT_OUT, TTL_MS, TTL_MS))
                .isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void snapshotsKeepExpiredEntriesByDefaultOnlyInFlink(Backend backend) throws Exception {
        List<Subject> kept = revivedOnlyByFlink(backend, InSnapshots.BY_DEFAULT, TTL_MS, TTL_MS);
        System.out.printf(
                "%s: a default snapshot showed expired entries of %d states in Flink%n", backend, kept.size());
        assertThat(kept)
                .isEqualTo(Subject.all(TTL_MS, InSnapshots.BY_DEFAULT).stream()
                        .filter(Subject::returnsExpired)
                        .toList());
    }

    /**
     * Writes each state at 0, restores a snapshot from a later time under a new TTL, and reads each state. Gives those
     * in which Flink has the entry and ebbstore has nothing, and allows no other difference.
     */
    private List<Subject> revivedOnlyByFlink(Backend backend, InSnapshots setting, long timeMs, long newTtlMs)
            throws Exception {
        List<Subject> before = Subject.all(TTL_MS, setting);
        List<Subject> after = Subject.all(newTtlMs, setting);
        flink = new FlinkSide(backend, before);
        EbbSide ebbstore = new EbbSide(client, before);
        List<Call> writes =
                before.stream().map(subject -> Call.of(0, subject, Verb.WRITE)).toList();
        ebbstore.answers(writes);
        for (Call write : writes) {
            flink.answer(write);
        }
        flink.restore(timeMs, after);
        ebbstore.restore(timeMs, after);

        List<Call> reads = after.stream()
                .map(subject -> Call.of(Math.max(timeMs, TTL_MS), subject, Verb.READ))
                .toList();
        Iterator<Optional<?>> answers = ebbstore.answers(reads).iterator();
        List<Subject> revived = new ArrayList<>();
        for (Call read : reads) {
            Optional<?> ours = answers.next();
            if (!ours.equals(flink.answer(read))) {
                assertThat(ours).as("%s", read).isIn(Optional.empty(), Optional.of(List.of()));
                revived.add(read.subject());
            }
        }
        return revived;
    }
}
