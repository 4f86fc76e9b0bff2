package ebbstore.client.worker;

import ebbstore.client.Internals;
import ebbstore.client.StateDeclaration;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** Inputs and their handlers. Its methods change it. Once it is set up, any number of workers can share it. */
public final class Job<O> {
    /** The handler of an input, such as another method of the job's function. */
    @FunctionalInterface
    public interface Handler<T, O> {
        void processElement(T value, KeyedProcessFunction.Context ctx, Collector<O> out) throws Exception;
    }

    /** The handler for late records is null if the input has none. */
    record Route<R, T, O>(
            int index, Input<R, T> input, Handler<? super T, O> handler, Handler<? super T, O> lateHandler) {}

    final KeyedProcessFunction<?, O> function;
    final List<Route<?, ?, O>> routes = new ArrayList<>();
    final List<StateDeclaration<?, ?>> states;
    final ebbstore.v1.Job.Builder message = ebbstore.v1.Job.newBuilder();

    private Job(KeyedProcessFunction<?, O> function) {
        this.function = function;
        states = RuntimeContext.statesOf(function);
        message.setHandlesTimers(function.handlesTimers())
                .setHandlesExpiries(function.handlesExpiries())
                .setHandlesWindows(function.handlesWindows());
    }

    /** Opens the function, and gives it the input's records. */
    public static <T, O> Job<O> of(Input<?, T> input, KeyedProcessFunction<? super T, O> function) {
        return new Job<>(function).connect(input, function::processElement);
    }

    /** Adds an input. Its handler shares the function's states, timers and outputs. */
    public <R, T> Job<O> connect(Input<R, T> input, Handler<? super T, O> handler) {
        if (input.message.getBroadcast() == (input.keySelector != null)) {
            throw new IllegalArgumentException("Input \"" + input.name() + "\" needs either keyBy or broadcast.");
        }
        routes.add(new Route<>(routes.size(), input, handler, null));
        message.addInputs(input.message.build());
        return this;
    }

    /** Gives the input's late records to this handler, with their key and state, in place of {@code onRejected}. */
    public <R, T> Job<O> onLate(Input<R, T> input, Handler<? super T, O> handler) {
        Route<R, T, O> route = routeOf(input);
        routes.set(
                route.index(),
                new Route<>(route.index(), input, route.handler(), Objects.requireNonNull(handler, "handler")));
        message.getInputsBuilder(route.index()).setHandlesLate(true);
        return this;
    }

    /** Watermarks move in steps of this much event time. The default is a second. */
    public Job<O> withWatermarkStep(Duration step) {
        message.setWatermarkStepMs(Internals.wholeMs("watermark step", step));
        return this;
    }

    /** In the order in which they were added. */
    public List<Input<?, ?>> inputs() {
        return routes.stream().<Input<?, ?>>map(Route::input).toList();
    }

    /** Building changes a builder, and threads may share a job. */
    synchronized ebbstore.v1.Job toMessage() {
        return message.build();
    }

    @SuppressWarnings("unchecked") // A route has the types of its input.
    <R, T> Route<R, T, O> routeOf(Input<R, T> input) {
        return (Route<R, T, O>) routes.stream()
                .filter(route -> route.input() == input)
                .findFirst()
                .orElseThrow(
                        () -> new IllegalArgumentException("Input \"" + input.name() + "\" is not one of this job's."));
    }
}
