package ebbstore.flink;

import ebbstore.client.ClientOptions;
import ebbstore.client.EbbClient;
import ebbstore.client.TestServer;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;

/** Gives a test class one server and one client. */
abstract class WithServer {
    @TempDir
    static Path directory;

    private static TestServer server;
    static EbbClient client;

    @BeforeAll
    static void startServer() throws IOException {
        server = new TestServer(directory);
        client = EbbClient.connect(
                server.address(),
                ClientOptions.newBuilder()
                        .setTimeout(Duration.ofMinutes(5))
                        .setConnectTimeout(Duration.ofMinutes(1))
                        .build());
    }

    @AfterAll
    static void stopServer() {
        client.close();
        server.close();
    }
}
