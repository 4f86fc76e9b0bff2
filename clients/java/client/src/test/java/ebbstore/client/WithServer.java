package ebbstore.client;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Gives a test class one server and one client. */
@Timeout(300)
abstract class WithServer {
    static final ValueStateDescriptor<String> NAME = new ValueStateDescriptor<>("name", Codecs.string());
    static final ReducingStateDescriptor<Long> TOTAL = ReducingStateDescriptor.ofLongs("total", Reducer.SUM);

    @TempDir
    static Path directory;

    static TestServer server;
    static EbbClient client;

    @BeforeAll
    static void startServer() throws IOException {
        server = new TestServer(directory, "--checkpoints", "file:" + directory.resolve("repository"));
        client = EbbClient.connect(server.address(), patient().build());
    }

    @AfterAll
    static void stopServer() {
        client.close();
        server.close();
    }

    /** A server can take long to start again on a busy machine. */
    static ClientOptions.Builder patient() {
        return ClientOptions.newBuilder()
                .setConnectTimeout(Duration.ofMinutes(2))
                .setTimeout(Duration.ofMinutes(2));
    }

    static EbbException failure(String reason, CompletableFuture<?> future) {
        Throwable thrown = future.handle((result, error) -> error).join();
        assertThat(EbbException.in(thrown).map(EbbException::reason))
                .as("The reason of %s", thrown)
                .hasValue(reason);
        return EbbException.in(thrown).orElseThrow();
    }

    /** Repeats a read that prepares a test of a short timeout, which a busy machine can miss. */
    static void despiteTimeouts(Supplier<CompletableFuture<?>> read) {
        for (int tries = 0; tries < 30; tries++) {
            CompletableFuture<?> answer = read.get();
            var error =
                    answer.handle((value, thrown) -> EbbException.in(thrown)).join();
            if (error.filter(it -> it.reason().equals("DEADLINE_EXCEEDED")).isEmpty()) {
                answer.join();
                return;
            }
        }
        throw new AssertionError("Every read timed out.");
    }
}
