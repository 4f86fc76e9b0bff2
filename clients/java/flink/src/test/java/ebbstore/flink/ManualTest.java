package ebbstore.flink;

import static org.assertj.core.api.Assertions.assertThat;

import ebbstore.client.TestServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("flink")
class ManualTest {
    private static final String SURROUNDINGS = """
            import java.time.Duration;
            import org.apache.flink.api.common.functions.AbstractRichFunction;
            import org.apache.flink.api.common.functions.AggregateFunction;
            import org.apache.flink.api.common.state.StateTtlConfig;
            import org.apache.flink.api.common.state.ValueState;
            import org.apache.flink.api.common.state.ValueStateDescriptor;
            import org.apache.flink.streaming.api.datastream.DataStream;
            import org.apache.flink.streaming.api.functions.windowing.ProcessWindowFunction;
            import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
            import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
            import org.apache.flink.util.Collector;

            class Fragments extends AbstractRichFunction {
                record City(String name) {}
                record Click(String user) {}
                static class Count implements AggregateFunction<Click, Long, Long> {
                    public Long createAccumulator() { return 0L; }
                    public Long add(Click click, Long count) { return count + 1; }
                    public Long getResult(Long count) { return count; }
                    public Long merge(Long a, Long b) { return a + b; }
                }
                static class Report extends ProcessWindowFunction<Long, Long, String, TimeWindow> {
                    public void process(String key, Context context, Iterable<Long> counts, Collector<Long> out) {
                        counts.forEach(out::collect);
                    }
                }
                void run(DataStream<Click> clicks) throws Exception {
                    %s
                }
            }
            """;

    @Test
    void theManualsFlinkFragmentsCompile(@TempDir Path directory) throws IOException {
        String page = Files.readString(TestServer.CHECKOUT.resolve("docs/getting-started/coming-from-flink.md"));
        List<String> fragments = Pattern.compile("```java\n(// Flink.*?)```", Pattern.DOTALL)
                .matcher(page)
                .results()
                .map(match -> match.group(1))
                .toList();
        assertThat(fragments).isNotEmpty();
        Path source = directory.resolve("Fragments.java");
        Files.writeString(source, SURROUNDINGS.formatted(String.join("\n", fragments)));
        assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, "-proc:none", source.toString()))
                .isZero();
    }
}
