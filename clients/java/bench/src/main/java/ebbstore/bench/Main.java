package ebbstore.bench;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.time.Duration;

/** Runs one turn of get-then-put, and prints its figures as a line of JSON. */
public final class Main {
    private Main() {}

    public static void main(String[] arguments) throws Exception {
        if (arguments.length < 4 || arguments.length > 5) {
            throw new IllegalArgumentException(
                    "Give ebbstore, redis or flink-rocksdb, a socket's path or -, the number of keys, seconds, and optionally uniform or zipf.");
        }
        String socket = arguments[1];
        Keys keys = new Keys(Integer.parseInt(arguments[2]), arguments.length == 5 ? arguments[4] : "uniform");
        Work work = new Work(keys, Duration.ofMillis(Math.round(1000 * Double.parseDouble(arguments[3]))));
        Turn turn = switch (arguments[0]) {
            case "ebbstore" -> EbbstoreTurn.run(socket, work);
            case "redis" -> RedisTurn.run(socket, work);
            case "flink-rocksdb" -> RocksDbTurn.run(work);
            default -> throw new IllegalArgumentException("There is no benchmark of " + arguments[0] + ".");
        };
        System.out.println(new ObjectMapper().writeValueAsString(turn));
    }
}
