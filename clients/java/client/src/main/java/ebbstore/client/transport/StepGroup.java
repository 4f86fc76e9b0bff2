package ebbstore.client.transport;

import ebbstore.client.EbbException;
import ebbstore.v1.Operation;
import ebbstore.v1.Outcome;
import ebbstore.v1.Result;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;

/**
 * One or more operations of the same action and state that share a future. It completes when all are over, and counts
 * as one write if nobody looks at it.
 */
final class StepGroup<T> {
    final List<Step> steps;

    private final Function<Result, T> reader;
    private final List<T> values;
    private final AtomicInteger unanswered;
    /** Stands for the group towards the caller. It is never sent. */
    private final SingleStep<List<T>> whole;

    /** The result of a late write, if there was one. */
    private volatile Result verdict = Result.getDefaultInstance();

    private volatile Throwable failure;

    StepGroup(
            List<Operation> operations, Function<Result, T> reader, StreamFuture<List<T>> future, UnseenWrites unseen) {
        this.reader = reader;
        values = new ArrayList<>(Collections.nCopies(operations.size(), null));
        unanswered = new AtomicInteger(operations.size());
        whole = new SingleStep<>(operations.get(0), result -> Collections.unmodifiableList(values), future, unseen);
        steps = new ArrayList<>(operations.size());
        for (Operation operation : operations) {
            steps.add(new Member(operation, steps.size()));
        }
    }

    /** Keeps the first failure, unless a later one leaves it unknown what was stored. */
    private synchronized void addFailure(Throwable error) {
        if (failure == null || (isOutcomeUnknown(error) && !isOutcomeUnknown(failure))) {
            failure = error;
        }
    }

    private static boolean isOutcomeUnknown(Throwable error) {
        return EbbException.in(error).filter(EbbException::isOutcomeUnknown).isPresent();
    }

    private final class Member extends Step {
        private final int index;
        private boolean isNoted;
        private boolean isLastToEnd;

        Member(Operation operation, int index) {
            super(operation);
            this.index = index;
        }

        @Override
        void succeed(Result result) {
            if (result.getOutcome() == Outcome.OUTCOME_LATE) {
                verdict = result;
            }
            try {
                values.set(index, reader.apply(result));
            } catch (RuntimeException | Error error) {
                addFailure(error);
            }
            if (unanswered.decrementAndGet() > 0) {
                return;
            }
            if (failure == null) {
                whole.succeed(verdict);
            } else {
                whole.fail(whole.noteFailure(failure));
            }
        }

        @Override
        Throwable noteFailure(Throwable error) {
            isNoted = true;
            return endWith(error) ? whole.noteFailure(failure) : error;
        }

        @Override
        void fail(Throwable error) {
            // A batch fails its steps without noting them, since it is reported as a whole.
            if (isNoted ? isLastToEnd : endWith(error)) {
                whole.fail(error);
            }
        }

        @Override
        CompletableFuture<Void> whenSettled(OperationStream<?, ?> stream) {
            return whole.whenSettled(stream);
        }

        private boolean endWith(Throwable error) {
            addFailure(error);
            isLastToEnd = unanswered.decrementAndGet() == 0;
            return isLastToEnd;
        }
    }
}
