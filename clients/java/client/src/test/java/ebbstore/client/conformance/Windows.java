package ebbstore.client.conformance;

import ebbstore.client.AggregatingStateDescriptor;
import ebbstore.client.EventTimeSessionWindows;
import ebbstore.client.ListStateDescriptor;
import ebbstore.client.ProcessingTimeSessionWindows;
import ebbstore.client.ReducingStateDescriptor;
import ebbstore.client.RollingStateDescriptor;
import ebbstore.client.SlidingEventTimeWindows;
import ebbstore.client.SlidingProcessingTimeWindows;
import ebbstore.client.StateDeclaration;
import ebbstore.client.TumblingEventTimeWindows;
import ebbstore.client.TumblingProcessingTimeWindows;
import ebbstore.client.WindowAssigner;
import ebbstore.client.WindowedAggregatingStateDescriptor;
import java.time.Duration;
import java.util.function.BiFunction;
import java.util.function.Function;

/** A window as either kind of scenario describes it. */
record Windows(String type, boolean isInEventTime, Duration size, Duration slide, Duration offset, Duration lateness) {
    /** The names of the durations end with the unit, which can be empty. */
    static Windows of(Step state, String unit) {
        Step window = new Step(state.fields().get("window"));
        Function<String, Duration> duration = name -> Duration.ofMillis(window.number(name + unit));
        return new Windows(
                window.text("type"),
                state.text("time", "").equals("event"),
                duration.apply("size"),
                duration.apply("slide"),
                duration.apply("offset"),
                duration.apply("lateness"));
    }

    StateDeclaration<?, ?> over(StateDeclaration<?, ?> content) {
        if (content instanceof ListStateDescriptor<?> list) {
            return list.window(assigner()).allowedLateness(lateness);
        }
        if (content instanceof ReducingStateDescriptor<?> number) {
            return over(number::window, number::rolling);
        }
        AggregatingStateDescriptor<?, ?> stats = (AggregatingStateDescriptor<?, ?>) content;
        return over(stats::window, stats::rolling);
    }

    private StateDeclaration<?, ?> over(
            Function<WindowAssigner, WindowedAggregatingStateDescriptor<?, ?>> closing,
            BiFunction<Duration, Duration, RollingStateDescriptor<?, ?>> rolling) {
        if (!type.equals("rolling")) {
            return closing.apply(assigner()).allowedLateness(lateness);
        }
        RollingStateDescriptor<?, ?> state = rolling.apply(size, slide).withOffset(offset);
        return isInEventTime ? state.inEventTime() : state;
    }

    private WindowAssigner assigner() {
        return switch (type) {
            case "tumbling" ->
                isInEventTime
                        ? TumblingEventTimeWindows.of(size, offset)
                        : TumblingProcessingTimeWindows.of(size, offset);
            case "hopping" ->
                isInEventTime
                        ? SlidingEventTimeWindows.of(size, slide, offset)
                        : SlidingProcessingTimeWindows.of(size, slide, offset);
            case "session" ->
                isInEventTime ? EventTimeSessionWindows.withGap(size) : ProcessingTimeSessionWindows.withGap(size);
            default -> throw new IllegalArgumentException("There is no window of type " + type + " that closes.");
        };
    }
}
