package ebbstore.client;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A real server process, with a directory of its own. */
public final class TestServer implements AutoCloseable {
    public static final Path CHECKOUT =
            Path.of(System.getProperty("checkout")).toAbsolutePath().normalize();

    private final Path directory;
    private final List<String> command = new ArrayList<>();
    private final Thread killAtExit = new Thread(this::kill);
    private volatile Process process;
    private String address;

    /** It listens on a Unix socket in the directory, unless the arguments name an address. */
    public TestServer(Path directory, String... arguments) throws IOException {
        this.directory = directory;
        command.addAll(List.of(
                "node",
                CHECKOUT.resolve("dist/cli/main.js").toString(),
                "serve",
                "--data",
                directory.resolve("data").toString()));
        command.addAll(List.of(arguments));
        if (!command.contains("--listen")) {
            command.addAll(List.of("--listen", "unix:" + directory.resolve("a sock")));
        }
        Runtime.getRuntime().addShutdownHook(killAtExit);
        start();
    }

    public String address() {
        return address;
    }

    public void start() throws IOException {
        Path errors = directory.resolve("errors");
        ProcessBuilder builder = new ProcessBuilder(command).redirectError(errors.toFile());
        builder.environment().keySet().removeIf(name -> name.matches("(EBBSTORE|OTEL|AWS)_.*"));
        builder.environment().put("AWS_EC2_METADATA_DISABLED", "true");
        process = builder.start();
        BufferedReader log = process.inputReader();
        for (String line = log.readLine(); line != null; line = log.readLine()) {
            JsonNode entry = new ObjectMapper().readTree(line);
            if (entry.path("msg").asText().equals("Ready")) {
                address = entry.at("/addresses/0").asText();
                Thread drain = new Thread(() -> log.lines().forEach(ignored -> {}));
                drain.setDaemon(true);
                drain.start();
                return;
            }
        }
        throw new IOException("The server did not start: " + Files.readString(errors));
    }

    public void signal(String name) throws Exception {
        assertThat(new ProcessBuilder("bash", "-c", "kill -" + name + " " + process.pid())
                        .start()
                        .waitFor())
                .isZero();
    }

    /** In good order. */
    public void stop() {
        process.toHandle().destroy();
        process.onExit().join();
    }

    public void kill() {
        process.toHandle().destroyForcibly();
        process.onExit().join();
    }

    @Override
    public void close() {
        kill();
        Runtime.getRuntime().removeShutdownHook(killAtExit);
    }
}
