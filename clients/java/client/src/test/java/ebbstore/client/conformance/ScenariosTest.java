package ebbstore.client.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import ebbstore.client.TestServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;
import org.yaml.snakeyaml.Yaml;

/** Replays test/scenarios through the public API. That folder's README describes the format. */
@Tag("conformance")
class ScenariosTest {
    @TempDir
    static Path directory;

    private static TestServer server;

    @BeforeAll
    static void startServer() throws IOException {
        server = new TestServer(directory);
    }

    @AfterAll
    static void stopServer() {
        server.close();
    }

    @TestFactory
    List<DynamicTest> scenarios() throws IOException {
        List<DynamicTest> tests = new ArrayList<>();
        try (Stream<Path> files = Files.list(TestServer.CHECKOUT.resolve("test/scenarios"))) {
            for (Path file : files.filter(path -> path.toString().endsWith(".yaml"))
                    .sorted()
                    .toList()) {
                JsonNode scenarios = new ObjectMapper().valueToTree(new Yaml().load(Files.readString(file)));
                for (JsonNode scenario : scenarios) {
                    String name =
                            file.getFileName() + ": " + scenario.get("name").asText();
                    String storePrefix = "scenario-" + tests.size();
                    tests.add(dynamicTest(name, () -> replay(name, scenario, storePrefix)));
                }
            }
        }
        assertThat(tests).isNotEmpty();
        return tests;
    }

    private static void replay(String name, JsonNode scenario, String storePrefix) {
        List<String> unmet = new Step(scenario)
                .texts("needs").stream().filter(need -> !need.equals("restart")).toList();
        if (!unmet.isEmpty()) {
            System.out.println("Skipped, as it needs " + unmet + ": " + name);
        }
        assumeTrue(unmet.isEmpty());
        try (Driver driver = new Driver(server, storePrefix)) {
            driver.open(new Step(scenario));
            for (Step step : new Step(scenario).steps()) {
                try {
                    Judge.check(step, () -> driver.perform(step));
                } catch (Exception | AssertionError cause) {
                    throw new AssertionError(name + ", at " + step.fields() + ": " + cause.getMessage(), cause);
                }
            }
        }
    }
}
