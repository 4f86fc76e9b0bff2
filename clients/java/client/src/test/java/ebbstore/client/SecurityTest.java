package ebbstore.client;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(300)
class SecurityTest {
    private static final String WRITER = "a-token-that-may-write";
    private static final String READER = "a-token-that-only-reads";

    @TempDir
    Path directory;

    @Test
    void tlsAndTokens() throws Exception {
        Path tokens = Files.writeString(directory.resolve("tokens"), WRITER + "\n" + READER + " read-only\n");
        try (TestServer server = serve("--tokens", tokens.toString())) {
            AtomicReference<String> token = new AtomicReference<>(WRITER + "\n");
            try (EbbClient client = EbbClient.connect(
                    server.address(),
                    WithServer.patient()
                            .useTls(file("server.crt"))
                            .setToken(token::get)
                            .build())) {
                Store store = assertWorks(client);
                token.set(READER);
                assertThat(store.scan(WithServer.NAME).toList().join()).hasSize(1);
                WithServer.failure("PERMISSION_DENIED", client.admin().dropStore("shared"));
                token.set("a-token-that-nobody-has");
                WithServer.failure("UNAUTHENTICATED", client.own("owned"));
                token.set("secret with spaces");
                assertThat(WithServer.failure("INVALID_OPERATION", client.open("shared")))
                        .hasMessageNotContaining("secret");
            }
            assertUnreachable(server, ClientOptions.newBuilder().useTls().setToken(WRITER));
            assertUnreachable(server, ClientOptions.newBuilder().setToken(WRITER));
        }
    }

    @Test
    void mutualTls() throws Exception {
        certify("client");
        try (TestServer server = serve("--tls-client-ca", file("client.crt").toString())) {
            try (EbbClient client = EbbClient.connect(
                    server.address(),
                    WithServer.patient()
                            .useMutualTls(file("server.crt"), file("client.crt"), file("client.key"))
                            .build())) {
                assertWorks(client);
            }
            assertUnreachable(server, ClientOptions.newBuilder().useTls(file("server.crt")));
        }
    }

    /** By a call, by a pipeline and by an owner's stream. */
    private static Store assertWorks(EbbClient client) {
        Store store = client.open("shared", WithServer.NAME).join();
        assertThat(store.key("k").state(WithServer.NAME).update("a").join()).isEqualTo(Outcome.STORED);
        try (Owner owner = client.own("owned").join()) {
            assertThat(owner.epoch()).isOne();
        }
        return store;
    }

    private static void assertUnreachable(TestServer server, ClientOptions.Builder options) {
        try (EbbClient client = EbbClient.connect(
                server.address(),
                options.setConnectTimeout(Duration.ofMillis(400)).build())) {
            WithServer.failure("UNAVAILABLE", client.admin().listStores());
        }
    }

    private TestServer serve(String flag, String value) throws Exception {
        certify("server");
        return new TestServer(
                directory,
                "--listen",
                "127.0.0.1:0",
                "--tls-cert",
                file("server.crt").toString(),
                "--tls-key",
                file("server.key").toString(),
                flag,
                value);
    }

    private void certify(String name) throws Exception {
        String request =
                "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -addext subjectAltName=IP:127.0.0.1 -subj /CN=NAME -keyout NAME.key -out NAME.crt";
        Commands.run(directory, Map.of(), request.replace("NAME", name).split(" "));
    }

    private Path file(String name) {
        return directory.resolve(name);
    }
}
