package ebbstore.client.worker;

import ebbstore.client.transport.Errors;
import ebbstore.client.transport.RunStream;
import ebbstore.v1.Report;
import ebbstore.v1.Result;
import ebbstore.v1.RunRequest;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Gathers reports into messages, and matches results to the reports that want them. */
final class Requests {
    /** Small enough that the server works on one message while the handlers fill the next. */
    private static final int MESSAGE_REPORTS = 512;

    private static final int MESSAGE_BYTES = 512 << 10;

    /** A handler needs only the result of its last operation, whose number among all results is {@code last}. */
    private record Question(long last, CompletableFuture<Result> answer) {}

    private final RunStream stream;
    private final Deque<Question> questions = new ArrayDeque<>();
    private final RunRequest.Builder next = RunRequest.newBuilder();
    private int nextBytes;
    private long reports;
    private long resultsWanted;
    private long resultsReceived;
    private boolean hasSentSinceLastTick;
    private boolean isClosed;

    Requests(RunStream stream) {
        this.stream = stream;
    }

    synchronized void add(Report report) {
        next.addReports(report);
        reports++;
        nextBytes += report.getSerializedSize();
        if (next.getReportsCount() >= MESSAGE_REPORTS || nextBytes >= MESSAGE_BYTES) {
            flush();
        }
    }

    synchronized CompletableFuture<Result> ask(Report report) {
        resultsWanted += report.getOperationsCount();
        Question question = new Question(resultsWanted - 1, new CompletableFuture<>());
        questions.add(question);
        add(report);
        if (isClosed) {
            close();
        }
        return question.answer();
    }

    /** Frees the handlers that wait for results, now or later. */
    synchronized void close() {
        isClosed = true;
        while (!questions.isEmpty()) {
            questions.remove().answer().completeExceptionally(Errors.closed("The worker's claim has ended."));
        }
    }

    /** Returns the actions that hand the results to their handlers. */
    synchronized List<Runnable> match(List<Result> results) {
        List<Runnable> answers = new ArrayList<>();
        while (!questions.isEmpty() && questions.element().last() < resultsReceived + results.size()) {
            Question question = questions.remove();
            Result result = results.get((int) (question.last() - resultsReceived));
            answers.add(() -> question.answer().complete(result));
        }
        resultsReceived += results.size();
        return answers;
    }

    /** Sends these fields at once, with the reports so far. */
    synchronized void send(Consumer<RunRequest.Builder> fields) {
        fields.accept(next);
        stream.send(next.build());
        next.clear();
        nextBytes = 0;
        hasSentSinceLastTick = true;
    }

    synchronized void flush() {
        if (next.getReportsCount() > 0) {
            send(request -> {});
        }
    }

    /** Called at each tick, so that no report waits for more than two. Returns the number of all reports so far. */
    synchronized long flushOverdue() {
        if (!hasSentSinceLastTick) {
            flush();
        }
        hasSentSinceLastTick = false;
        return reports;
    }
}
