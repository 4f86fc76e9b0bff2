package ebbstore.client.worker;

import ebbstore.client.Bytes;
import ebbstore.client.EbbException;
import ebbstore.client.Event;
import ebbstore.client.Internals;
import ebbstore.client.TimeDomain;
import ebbstore.client.transport.Errors;
import ebbstore.v1.Fault;
import ebbstore.v1.Operation;
import ebbstore.v1.Report;
import ebbstore.v1.Result;
import ebbstore.v1.WaitedRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.function.Supplier;

/** One call of a handler: its context, and what it has done since its last report. */
final class Call<O> implements KeyedProcessFunction.OnTimerContext, Collector<O> {
    /** A call that has gathered this much waits for the server, which bounds its memory. */
    private static final int REPORT_BYTES = 1 << 20;
    /** Leaves room in a 16 MiB message for what was gathered before the operation. */
    private static final int OPERATION_BYTES = 14 << 20;
    /** At three bytes each, they fit the 1,000 bytes of a fault's message. */
    private static final int MESSAGE_CHARS = 333;

    final Session<O> session;
    boolean wantsFullResult;

    private final Chain<O> chain;
    private final ebbstore.v1.Call message;
    private final Report.Builder report = Report.newBuilder();
    /** While the handler runs, exactly one of the event and the record is null. */
    private final Event event;

    private PendingRecord<?, O> record;
    private int reportBytes;
    private List<Delivery.Emitted> outputs = List.of();
    private Fault fault;
    private Throwable cause;

    Call(Session<O> session, Chain<O> chain, ebbstore.v1.Call message, PendingRecord<?, O> record) {
        this.session = session;
        this.chain = chain;
        this.message = message;
        this.record = record;
        event = message.hasEvent() ? Internals.eventOf(message.getEvent()) : null;
    }

    static String messageOf(Throwable error) {
        return Objects.requireNonNullElseGet(error.getMessage(), error::toString);
    }

    /** Runs the handler and reports. Returns whether the chain goes on to {@code next}, which is null at its end. */
    boolean run(ebbstore.v1.Call next) {
        long startNanos = System.nanoTime();
        CurrentCall.CALL.set(this);
        try {
            handle();
        } catch (Throwable error) {
            spoil(Fault.FAULT_THROWN, error);
        }
        CurrentCall.CALL.set(null);
        // An interrupt that a handler left behind must not fail the next one.
        Thread.interrupted();
        report.setCall(message.getId())
                .setElapsedUs((int) Math.min((System.nanoTime() - startNanos) / 1000, Integer.MAX_VALUE));
        boolean goesOn = fault == null && next != null && !chain.mustHandBackBefore(next);
        if (fault == null) {
            report.setOutputs(outputs.size()).setHandsBack(next != null && !goesOn);
            session.delivery.keep(message.getId(), outputs);
            if (message.hasRecord() && !message.getKeep() && !chain.hasOwnTimes()) {
                session.records.remove(message.getRecord());
            }
        } else {
            String text = messageOf(cause);
            report.clearOperations()
                    .setFault(fault)
                    .setMessage(text.substring(0, Math.min(text.length(), MESSAGE_CHARS)));
            session.faults.put(message.getId(), cause);
        }
        session.requests.add(report.build());
        return goesOn;
    }

    Result perform(Supplier<Operation> builder) {
        if (message.hasRejection()) {
            throw new IllegalStateException("The handler for rejected records has no state and no timers.");
        }
        Operation operation = build(builder);
        Result known = chain.apply(operation, wantsFullResult);
        if (known != null && !chain.isEchoed(operation)) {
            return known;
        }
        report.addOperations(operation);
        reportBytes += operation.getSerializedSize();
        boolean needsAnswer = known == null && (wantsFullResult || operation.hasGet() || operation.hasRange());
        if (needsAnswer || reportBytes > REPORT_BYTES) {
            Report partial = report.setCall(message.getId())
                    .setRunning(true)
                    .setWantsResults(true)
                    .build();
            report.clear();
            reportBytes = 0;
            return session.ask(partial);
        }
        return known == null ? Result.getDefaultInstance() : known;
    }

    /** Fails the call even if the handler catches the error. The first fault is the one that counts. */
    <E extends Throwable> E spoil(Fault kind, E error) {
        if (fault == null) {
            fault = kind;
            cause = error;
        }
        return error;
    }

    Call<O> checked() {
        if (CurrentCall.CALL.get() != this) {
            throw new IllegalStateException(
                    "A handler's context works only on that handler's thread, until the handler returns.");
        }
        return this;
    }

    long watermarkMs() {
        return message.hasWatermarkMs() ? message.getWatermarkMs() : Long.MIN_VALUE;
    }

    @Override
    public String getCurrentKey() {
        return Objects.toString(getCurrentKeyBytes(), null);
    }

    @Override
    public Bytes getCurrentKeyBytes() {
        if (record == null) {
            return event.key();
        }
        return message.hasRejection() ? null : record.key();
    }

    @Override
    public Long timestamp() {
        if (event instanceof Event.Timer timer) {
            return timer.timeMs();
        }
        return stateTime().isPresent() ? stateTime().getAsLong() : null;
    }

    @Override
    public OptionalLong stateTime() {
        return record == null ? Internals.optional(message.hasTimeMs(), message.getTimeMs()) : record.time();
    }

    @Override
    public TimeDomain timeDomain() {
        return ((Event.Timer) event).domain();
    }

    @Override
    public Bytes namespace() {
        return event.namespace();
    }

    @Override
    public TimerService timerService() {
        return new TimerService(this, CurrentCall.KEY);
    }

    @Override
    public void erase() {
        checked();
        boolean isMoreLeft = true;
        while (isMoreLeft) {
            isMoreLeft = CurrentCall.withFullResult(CurrentCall.KEY::erase).more();
        }
    }

    @Override
    public void collect(O value) {
        emit(Delivery.MAIN, value);
    }

    @Override
    public <X> void output(OutputTag<X> tag, X value) {
        emit(tag.name(), value);
    }

    private void emit(String name, Object value) {
        checked();
        Sink<?> sink = session.delivery.sinkOf(name);
        if (outputs.isEmpty()) {
            outputs = new ArrayList<>(2);
        }
        outputs.add(new Delivery.Emitted(sink, getCurrentKeyBytes(), Internals.copyOf("output", value)));
    }

    private void handle() throws Exception {
        KeyedProcessFunction<?, O> function = session.settings.job.function;
        if (message.hasWaited()) {
            WaitedRecord waited = message.getWaited();
            record = PendingRecord.of(session.settings.job.routes.get(waited.getInput()), waited, message.getTimeMs());
        }
        if (message.hasRejection()) {
            function.onRejected(record.rejection(message.getRejection()), this, this);
        } else if (event instanceof Event.Timer timer) {
            function.onTimer(timer.timeMs(), this, this);
        } else if (event instanceof Event.Expiry expiry) {
            function.onExpiry(expiry.entry(), this, this);
        } else if (event instanceof Event.Window closed) {
            function.onWindow(closed.window(), this, this);
        } else {
            record.process(this, message.getLate());
        }
    }

    private Operation build(Supplier<Operation> builder) {
        if (fault != null) {
            throw new IllegalStateException("An earlier write of this handler failed.", cause);
        }
        Operation operation;
        try {
            operation = builder.get();
        } catch (EbbException error) {
            throw error.reason().equals("CODEC_FAILED") ? spoil(Fault.FAULT_UNSTORABLE, error) : error;
        }
        if (operation.getSerializedSize() > OPERATION_BYTES) {
            throw spoil(
                    Fault.FAULT_OVERSIZED,
                    Errors.tooLarge("operation", operation.getSerializedSize(), OPERATION_BYTES));
        }
        return operation;
    }
}
