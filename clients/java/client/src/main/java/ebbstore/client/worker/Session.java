package ebbstore.client.worker;

import ebbstore.client.EbbException;
import ebbstore.client.Internals;
import ebbstore.client.transport.Errors;
import ebbstore.client.transport.RunStream;
import ebbstore.v1.CallFailure;
import ebbstore.v1.Position;
import ebbstore.v1.Pull;
import ebbstore.v1.Records;
import ebbstore.v1.Report;
import ebbstore.v1.Result;
import ebbstore.v1.RunRequest;
import ebbstore.v1.RunResponse;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** One claim of a store: acts on the server's messages until the stream ends. Nothing in it outlives the claim. */
final class Session<O> {
    final WorkerBuilder<O> settings;
    final CompletableFuture<Claim> claimed = new CompletableFuture<>();
    /** Gives the stream's error, if it had one. Fails with a {@link HandlerException}. */
    final CompletableFuture<Optional<EbbException>> ended;
    /** By their numbers, until they can get no further call. */
    final Map<Long, PendingRecord<?, O>> records = new ConcurrentHashMap<>();
    /** What the calls since the last commit failed with, by their ids. */
    final Map<Long, Throwable> faults = new ConcurrentHashMap<>();

    /** By input, as of the claim. */
    final Map<String, SourceLog> storedLogs = new ConcurrentHashMap<>();

    final Requests requests;
    final Publishing publishing;
    final Delivery delivery;
    volatile boolean hasMovedPosition;

    private final RunStream stream = new RunStream();
    private final List<Feed<?, ?, O>> feeds = new ArrayList<>();
    private final Map<String, Long> positions = new HashMap<>();
    private final Callbacks callbacks;
    private final HandlerPool pool;
    private long nextRecord;
    private volatile CompletableFuture<Void> stepped;

    Session(WorkerBuilder<O> settings, Callbacks callbacks) {
        this.settings = settings;
        this.callbacks = callbacks;
        ended = stream.ended();
        requests = new Requests(stream);
        delivery = new Delivery(settings, requests);
        publishing = new Publishing(requests);
        pool = new HandlerPool(requests, settings.handlerThreads);
        settings.job.routes.forEach(route -> feeds.add(new Feed<>(this, route)));
    }

    void open(RunRequest claim) {
        stream.open(Internals.connectionOf(settings.client), claim, this::receive);
    }

    boolean isOver() {
        return ended.isDone();
    }

    /** Waits for the future. Returns false if the session ends or the worker halts first. */
    boolean await(CompletableFuture<?> future) throws InterruptedException {
        callbacks.awaitAny(future, ended);
        return future.isDone() && !callbacks.halted.isDone();
    }

    /** Rolls back, unless the run has ended already. */
    void close() {
        stream.cancel();
        pool.close();
        requests.close();
        feeds.forEach(feed -> feed.addCredit(0));
    }

    @SuppressWarnings("unchecked") // A feed has the types of its route.
    <R> Feed<R, ?, O> feedOf(Job.Route<R, ?, O> route) {
        return (Feed<R, ?, O>) feeds.get(route.index());
    }

    /** Numbers the records in the order in which they are sent. A skipped one is null. */
    synchronized void send(Records message, List<? extends PendingRecord<?, O>> batch) {
        for (PendingRecord<?, O> record : batch) {
            if (record != null) {
                records.put(nextRecord, record);
            }
            nextRecord++;
        }
        requests.send(request -> request.addRecords(message));
    }

    CompletableFuture<Void> step(ebbstore.v1.Step step) {
        stepped = new CompletableFuture<>();
        requests.send(request -> request.setStep(step));
        return stepped;
    }

    /** Blocks a handler until the server has run the report's operations, and returns the last one's result. */
    Result ask(Report report) {
        CompletableFuture<Result> answer = requests.ask(report);
        pool.onWaiting();
        return CurrentCall.join(answer);
    }

    private void receive(RunResponse response) {
        if (response.hasClaim()) {
            positions.putAll(Internals.offsetsOf(response.getClaim().getPositionsList()));
            response.getClaim().getPositionsList().forEach(this::noteLog);
            claimed.complete(new Claim(response.getClaim().getEpoch(), Map.copyOf(positions)));
        }
        if (response.getResultsCount() > 0) {
            List<Runnable> answers = requests.match(response.getResultsList());
            pool.onAnswered(answers.size());
            answers.forEach(Runnable::run);
        }
        if (response.getCallsCount() > 0) {
            pool.submit(
                    chainsOf(response.getCallsList(), response.getCarriedList().iterator()));
        }
        response.getReleasedList().forEach(records::remove);
        for (Pull pull : response.getPullsList()) {
            feeds.get(pull.getInput()).addCredit(pull.getRecords());
        }
        delivery.add(response.getEmissionsList());
        if (response.getDeliver()) {
            faults.clear();
            deliver(delivery.take());
        }
        if (response.hasCommitted()) {
            onCommitted(Internals.offsetsOf(response.getCommitted().getPositionsList()));
        }
        if (response.getProbe()) {
            requests.send(request -> request.setProbed(true));
        }
        if (response.getStepped()) {
            stepped.complete(null);
        }
        if (response.hasFailure()) {
            CallFailure failure = response.getFailure();
            Throwable cause = failure.hasCause() ? Errors.of(failure.getCause()) : faults.get(failure.getCall());
            ended.completeExceptionally(new HandlerException(failure, cause));
        }
        publishing.receive(response);
    }

    private void noteLog(Position stored) {
        OptionalInt epoch = stored.hasLogEpoch() ? OptionalInt.of(stored.getLogEpoch()) : OptionalInt.empty();
        storedLogs.put(stored.getSource(), new SourceLog(stored.getLogId(), epoch));
    }

    private List<Chain<O>> chainsOf(List<ebbstore.v1.Call> calls, Iterator<Result> carried) {
        List<Chain<O>> chains = new ArrayList<>(calls.size());
        int from = 0;
        for (int to = 1; to <= calls.size(); to++) {
            if (to == calls.size() || !calls.get(to).getChained()) {
                chains.add(new Chain<>(this, calls.subList(from, to), carried));
                from = to;
            }
        }
        return chains;
    }

    private void deliver(Callbacks.Action write) {
        callbacks.submit(() -> {
            if (!isOver()) {
                write.run();
                requests.send(request -> request.setDelivered(true));
            }
        });
    }

    private void onCommitted(Map<String, Long> moved) {
        hasMovedPosition |= !moved.isEmpty();
        positions.putAll(moved);
        Map<String, Long> all = Map.copyOf(positions);
        callbacks.submit(() -> settings.announceCommit(moved, all));
    }
}
