package ebbstore.bench;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.time.Duration;
import java.util.Map;

/** Runs one turn of a benchmark, and prints its figures as a line of JSON. */
public final class Main {
    private Main() {}

    public static void main(String[] arguments) throws Exception {
        if (arguments.length < 4 || arguments.length > 5) {
            throw new IllegalArgumentException(
                    "A benchmark takes four or five arguments. Run tasks without any to see them.");
        }
        Duration duration = Duration.ofMillis(Math.round(1000 * Double.parseDouble(arguments[3])));
        Object figures = switch (arguments[0]) {
            case "ebbstore" -> EbbstoreTurn.run(arguments[1], workOf(arguments, duration));
            case "redis" -> RedisTurn.run(arguments[1], workOf(arguments, duration));
            case "flink-rocksdb" -> RocksDbTurn.run(workOf(arguments, duration));
            case "job" -> Map.of("perSecond", EbbstoreJob.run(arguments[1], JobLoad.named(arguments[2]), duration));
            case "flink-job" -> Map.of("perSecond", FlinkJob.run(arguments[1], JobLoad.named(arguments[2]), duration));
            default -> throw new IllegalArgumentException("There is no benchmark of " + arguments[0] + ".");
        };
        System.out.println(new ObjectMapper().writeValueAsString(figures));
    }

    private static Work workOf(String[] arguments, Duration duration) {
        return new Work(
                new Keys(Integer.parseInt(arguments[2]), arguments.length == 5 ? arguments[4] : "uniform"), duration);
    }
}
