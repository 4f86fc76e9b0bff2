package ebbstore.flink;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Demands Flink's answer of ebbstore. It allows two documented differences, each only where Flink itself has shown
 * that it is the case, and counts them.
 */
final class Referee {
    long calls;
    long mapsOfOnlyExpiredEntries;
    long repeatedListElements;

    private final FlinkSide flink;
    private final Map<Long, Long> deadlineByElement = new HashMap<>();
    private final Set<Long> returnedWhileExpired = new HashSet<>();

    Referee(FlinkSide flink) {
        this.flink = flink;
    }

    void check(Call call, Optional<?> ours) throws Exception {
        calls++;
        Optional<?> theirs = flink.answer(call);
        Subject subject = call.subject();
        if (subject.kind() == Subject.Kind.LIST && subject.returnsExpired() && !subject.renewsOnRead()) {
            call.numbers().forEach(element -> deadlineByElement.put(element, call.timeMs() + subject.ttlMs()));
            theirs = theirs.map(elements -> withoutRepeats((List<?>) elements, call.timeMs()));
        }
        if (call.verb() == Call.Verb.IS_EMPTY
                && !subject.returnsExpired()
                && theirs.equals(Optional.of(false))
                && !theirs.equals(ours)) {
            assertThat(flink.answer(call.with(Call.Verb.READ)))
                    .as("What Flink holds at call %d, %s", calls, call)
                    .isEqualTo(Optional.of(List.of()));
            mapsOfOnlyExpiredEntries++;
            theirs = flink.answer(call);
        }
        if (!ours.equals(theirs)) {
            throw new AssertionError(
                    "At call " + calls + ", " + call + ", Flink gave " + theirs + " and ebbstore " + ours);
        }
    }

    /** Where reads do not renew, Flink removes a list's expired elements only once all of them are. */
    private List<Long> withoutRepeats(List<?> elements, long timeMs) {
        List<Long> expected = new ArrayList<>();
        for (Object each : elements) {
            Long element = (Long) each;
            if (timeMs >= deadlineByElement.get(element) && !returnedWhileExpired.add(element)) {
                repeatedListElements++;
            } else {
                expected.add(element);
            }
        }
        return expected;
    }
}
