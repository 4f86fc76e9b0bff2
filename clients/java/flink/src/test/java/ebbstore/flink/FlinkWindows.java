package ebbstore.flink;

import ebbstore.flink.WindowCase.Click;
import ebbstore.flink.WindowCase.Effect;
import ebbstore.flink.WindowCase.Element;
import ebbstore.flink.WindowCase.Firing;
import ebbstore.flink.WindowCase.Watermark;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.stream.Stream;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.windowing.assigners.EventTimeSessionWindows;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.WindowAssigner;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.streaming.runtime.operators.windowing.WindowOperatorBuilder;
import org.apache.flink.streaming.util.KeyedOneInputStreamOperatorTestHarness;
import org.apache.flink.util.OutputTag;

/** Flink's own window operator, built as the DataStream API builds it. */
final class FlinkWindows {
    private static final TypeInformation<Tuple2<String, Long>> CLICKS = Types.TUPLE(Types.STRING, Types.LONG);
    private static final OutputTag<Tuple2<String, Long>> DROPPED = new OutputTag<>("dropped", CLICKS);
    private static final KeySelector<Tuple2<String, Long>, String> KEY = click -> click.f0;

    private FlinkWindows() {}

    static List<Effect> run(WindowCase windows, List<Element> elements) throws Exception {
        var harness = new KeyedOneInputStreamOperatorTestHarness<>(operatorOf(windows), KEY, Types.STRING);
        try {
            harness.open();
            List<Effect> effects = new ArrayList<>();
            for (Element element : elements) {
                if (element instanceof Click click) {
                    harness.processElement(Tuple2.of(click.key(), click.number()), click.timeMs());
                } else {
                    harness.processWatermark(((Watermark) element).timeMs());
                }
                Stream<Firing> firings = harness.extractOutputValues().stream()
                        .map(fired -> new Firing(fired.f0, fired.f1, fired.f2, fired.f3, element instanceof Click));
                Queue<?> dropped = harness.getSideOutput(DROPPED);
                effects.add(Effect.of(firings, dropped != null && dropped.poll() != null));
                harness.getOutput().clear();
            }
            return effects;
        } finally {
            harness.close();
        }
    }

    private static OneInputStreamOperator<Tuple2<String, Long>, Tuple4<String, Long, Long, List<Long>>> operatorOf(
            WindowCase windows) {
        WindowAssigner<Object, TimeWindow> assigner = switch (windows.type()) {
            case TUMBLING -> TumblingEventTimeWindows.of(windows.size(), windows.offset());
            case HOPPING -> SlidingEventTimeWindows.of(windows.size(), windows.slide(), windows.offset());
            case SESSION -> EventTimeSessionWindows.withGap(windows.size());
        };
        var builder = new WindowOperatorBuilder<Tuple2<String, Long>, String, TimeWindow>(
                assigner, assigner.getDefaultTrigger(), new ExecutionConfig(), CLICKS, KEY, Types.STRING);
        builder.allowedLateness(Duration.ofMillis(windows.latenessMs()));
        builder.sideOutputLateData(DROPPED);
        WindowFunction<Tuple2<String, Long>, Tuple4<String, Long, Long, List<Long>>, String, TimeWindow> describe =
                (key, window, clicks, out) -> {
                    List<Long> content = new ArrayList<>();
                    clicks.forEach(click -> content.add(click.f1));
                    out.collect(Tuple4.of(key, window.getStart(), window.getEnd(), content));
                };
        return windows.isList()
                ? builder.apply(describe)
                : builder.reduce((first, second) -> Tuple2.of(first.f0, first.f1 + second.f1), describe);
    }
}
