package ebbstore.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Builds a project outside the checkout, with the client as the local Maven repository has it. */
class InstalledClientTest extends WithServer {
    private static final Path HOME = TestServer.CHECKOUT.resolve("clients/java");
    private static final Path DATA = TestServer.CHECKOUT.resolve("../shared/data");

    @TempDir
    static Path project;

    @BeforeAll
    static void build() throws Exception {
        Path sources = Files.createDirectories(project.resolve("src/main/java"));
        String pom = Files.readString(HOME.resolve("example/pom.xml"));
        assertThat(pom).containsIgnoringWhitespaces(readmeBlock("xml", "<dependency>"));
        Files.writeString(project.resolve("pom.xml"), pom);
        for (String name : List.of("Logins", "Clicks")) {
            Files.writeString(sources.resolve(name + ".java"), readmeBlock("java", "class " + name));
        }
        for (String file : List.of("VisitorFeatures.java", "Visits.java")) {
            Files.copy(HOME.resolve("example/src/main/java").resolve(file), sources.resolve(file));
        }
        Commands.run(
                project,
                Map.of(),
                "mvn",
                "--batch-mode",
                "--quiet",
                "compile",
                "dependency:build-classpath",
                "-Dmdep.outputFile=classpath");
    }

    @Test
    void theReadmeExampleRuns() throws Exception {
        assertThat(run("Logins")).endsWith("Oslo 1\n");
    }

    @Test
    void theReadmeWorkerRunsAndThenHasNothingLeftToDo() throws Exception {
        assertThat(run("Clicks")).endsWith("record 1 is unreadable\nu1 clicked 2 times\n");
        assertThat(run("Clicks")).doesNotContain("unreadable", "clicked");
    }

    @Test
    void visitsMatchTheBatchResult() throws Exception {
        assumeTrue(Files.isDirectory(DATA), "../shared/data is absent");
        run("Visits", "visits", DATA.resolve("web-requests.csv").toString(), "visits.csv");
        assertThat(project.resolve("visits.csv")).hasSameBinaryContentAs(DATA.resolve("web-requests.visits.csv"));
    }

    @Test
    void visitorFeaturesMatchTheBatchResult() throws Exception {
        assumeTrue(Files.isDirectory(DATA), "../shared/data is absent");
        run("VisitorFeatures", "real", DATA.resolve("web-requests.csv").toString(), "real.csv");
        assertThat(project.resolve("real.csv")).hasSameTextualContentAs(DATA.resolve("web-requests.features.csv"));
    }

    @Test
    void visitorFeaturesReadAFileThatASpreadsheetSaved() throws Exception {
        Files.writeString(
                project.resolve("saved.csv"),
                "\ufeffvisitor,time_ms,section,bytes\r\n\"a,b\",1431857103000,s,5\r\n\"a,b\",1431857104000,t,6\r\n\r\n");
        run("VisitorFeatures", "saved", "saved.csv", "features.csv");
        assertThat(Files.readAllLines(project.resolve("features.csv")))
                .hasSize(3)
                .endsWith("\"a,b\",2,11,2,11");
    }

    private static String run(String... arguments) throws Exception {
        String classpath = "target/classes" + File.pathSeparator + Files.readString(project.resolve("classpath"));
        String[] command = Stream.concat(
                        Stream.of("java", "-XX:TieredStopAtLevel=1", "-cp", classpath), Stream.of(arguments))
                .toArray(String[]::new);
        return Commands.run(project, Map.of("EBBSTORE_ADDRESS", server.address()), command);
    }

    private static String readmeBlock(String language, String content) throws IOException {
        return Pattern.compile("```" + language + "\n(.*?)```", Pattern.DOTALL)
                .matcher(Files.readString(HOME.resolve("README.md")))
                .results()
                .map(block -> block.group(1))
                .filter(code -> code.contains(content))
                .findFirst()
                .orElseThrow();
    }
}
