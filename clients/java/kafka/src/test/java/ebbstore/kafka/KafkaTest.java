package ebbstore.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ebbstore.client.EbbClient;
import ebbstore.client.EbbException;
import ebbstore.client.TestServer;
import ebbstore.client.worker.Collector;
import ebbstore.client.worker.Input;
import ebbstore.client.worker.Job;
import ebbstore.client.worker.KeyedProcessFunction;
import ebbstore.client.worker.Rejection;
import ebbstore.client.worker.TransactionalSink;
import ebbstore.client.worker.Worker;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What only this module has to show, on a real broker. Groups are tested in test/kafka. */
@Tag("kafka")
@Timeout(300)
class KafkaTest {
    private static final Input<ConsumerRecord<byte[], byte[]>, String> WORDS = Input.of(
                    "words", (ConsumerRecord<byte[], byte[]> record) -> new String(record.value(), UTF_8))
            .keyBy(word -> word);
    private static final Job<String> ECHO = Job.of(WORDS, new KeyedProcessFunction<String, String>() {
        @Override
        public void processElement(String word, Context ctx, Collector<String> out) {
            out.collect(word);
        }

        @Override
        public void onRejected(Rejection rejection, Context ctx, Collector<String> out) {
            throw new AssertionError(rejection);
        }
    });

    @TempDir
    static Path directory;

    private static Process broker;
    private static Map<String, Object> kafka;
    private static Brokers brokers;
    private static TestServer server;
    private static EbbClient client;

    @BeforeAll
    @Timeout(300)
    static void start() throws Exception {
        List<String> ports;
        try (var first = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                var second = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            ports = List.of("" + first.getLocalPort(), "" + second.getLocalPort());
        }
        String script = TestServer.CHECKOUT.resolve("test/kafka/broker").toString();
        broker = new ProcessBuilder(
                        script,
                        ports.get(0),
                        ports.get(1),
                        directory.resolve("broker").toString())
                .redirectErrorStream(true)
                .redirectOutput(directory.resolve("broker.log").toFile())
                .start();
        Runtime.getRuntime().addShutdownHook(new Thread(broker::destroyForcibly));
        server = new TestServer(directory);
        client = EbbClient.connect(server.address());
        kafka = Map.of("bootstrap.servers", "127.0.0.1:" + ports.get(0));
        brokers = new Brokers(kafka);
        Failures.patiently(
                "reach Kafka", error -> assertThat(broker.isAlive()).isTrue(), () -> brokers.describe("words"));
        create("words", 1, Map.of());
        try (var producer = new KafkaProducer<>(kafka, new StringSerializer(), new StringSerializer())) {
            producer.send(new ProducerRecord<>("words", "123456789")).get();
            producer.send(new ProducerRecord<>("words", "unread")).get();
        }
    }

    @AfterAll
    static void stop() throws InterruptedException {
        broker.destroyForcibly().waitFor();
        brokers.close();
        client.close();
        server.close();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRecordEncoderAndThePartitionerDecideAllOfARecord(boolean isExactlyOnce) throws Exception {
        String name = "encoded-" + isExactlyOnce;
        create(name, 7, Map.of());
        KafkaSinkBuilder<String> builder = KafkaSink.<String>newBuilder(
                        with("partitioner.class", Crc32Partitioner.class), "unused")
                .setRecordEncoder(output -> {
                    var record = new ProducerRecord<byte[], byte[]>(
                            name, null, 5000L, output.value().getBytes(UTF_8), null);
                    record.headers().add("own", null);
                    return record;
                });
        try (var sink = (isExactlyOnce ? builder.exactlyOnce() : builder).build()) {
            Worker.newBuilder(client, name, ECHO)
                    .setSource(WORDS, KafkaSource.of(kafka, "words", 0).bounded(1))
                    .setSink(sink)
                    .build()
                    .run();
        }
        // The check value of CRC-32.
        List<ConsumerRecord<byte[], byte[]>> records = readAll(name, (int) (0xCBF43926L % 7));
        assertThat(records).singleElement().satisfies(record -> {
            assertThat(record.key()).asString(UTF_8).isEqualTo("123456789");
            assertThat(record.value()).isNull();
            assertThat(record.timestamp()).isEqualTo(5000);
            assertThat(record.headers()).extracting(header -> header.key()).containsExactly("own", KafkaSink.ID_HEADER);
            assertThat(record.headers().lastHeader(KafkaSink.ID_HEADER).value())
                    .asString(UTF_8)
                    .isEqualTo(name + "/record:words:0#0");
        });
    }

    @Test
    void aBoundedSourceEndsWithItsPartitionAndRefusesOneThatIsMissing() throws Exception {
        create("plain", 1, Map.of());
        try (var sink = KafkaSink.<String>newBuilder(kafka, "plain")
                .setValueSerializer(new StringSerializer())
                .build()) {
            Worker.newBuilder(client, "plain", ECHO)
                    .setSource(WORDS, KafkaSource.of(kafka, "words", 0).bounded())
                    .setSink(sink)
                    .build()
                    .run();
        }
        assertThat(readAll("plain", 0))
                .extracting(record -> new String(record.value(), UTF_8))
                .containsExactlyInAnyOrder("123456789", "unread");
        assertThatThrownBy(Worker.newBuilder(client, "missing", ECHO)
                        .setSource(WORDS, KafkaSource.of(kafka, "words", 1).bounded())
                        .build()::run)
                .matches(error -> EbbException.hasReason(error, "TOPIC_UNSUITABLE"));
    }

    @Test
    void aMarkerIsFoundBehindAnotherStoresOpenTransaction() throws Exception {
        try (var sink = KafkaSink.newBuilder(kafka, "unused")
                        .exactlyOnce()
                        .setProgressTopic("markers")
                        .setTransactionalIdPrefix("own")
                        .build();
                var other = new KafkaProducer<>(
                        with("transactional.id", "other"), new StringSerializer(), new StringSerializer())) {
            TransactionalSink<Object> transactional = (TransactionalSink<Object>) sink;
            TransactionalSink.Publisher first = transactional.open("store");
            other.initTransactions();
            other.beginTransaction();
            other.send(new ProducerRecord<>("markers", "own.store", "never committed"))
                    .get();
            first.publish(List.of(), "last");

            var opening = new FutureTask<>(() -> transactional.open("store"));
            new Thread(opening).start();
            assertThatThrownBy(() -> opening.get(2, TimeUnit.SECONDS)).isInstanceOf(TimeoutException.class);
            other.abortTransaction();
            assertThat(opening.get().marker()).hasValue("last");
            assertThatThrownBy(() -> first.publish(List.of(), "fenced"))
                    .matches(error -> EbbException.hasReason(error, "SINK_UNAVAILABLE"));
            first.close();
            opening.get().close();
        }
        assertThat(readAll("markers", 0))
                .singleElement()
                .satisfies(record -> assertThat(record.key()).asString(UTF_8).isEqualTo("own.store"));
    }

    @Test
    void aProgressTopicThatIsNotCompactedIsRefused() throws Exception {
        create("forgetful", 1, Map.of("cleanup.policy", "compact,delete"));
        try (var sink = KafkaSink.<String>newBuilder(kafka, "unused")
                .exactlyOnce()
                .setProgressTopic("forgetful")
                .build()) {
            assertThatThrownBy(GroupWorker.newBuilder(client, "forgetful", ECHO, kafka)
                            .setTopic(WORDS, "words")
                            .setSink(sink)
                            .build()::run)
                    .matches(error -> EbbException.hasReason(error, "TOPIC_UNSUITABLE"))
                    .hasMessageContaining("cleanup.policy=compact");
        }
    }

    @Test
    void anInterruptRollsAGroupsPartitionsBack() {
        Thread runner = Thread.currentThread();
        List<PartitionEvent.Type> events = new CopyOnWriteArrayList<>();
        GroupWorker group = GroupWorker.newBuilder(client, "interrupted", ECHO, kafka)
                .setTopic(WORDS, "words")
                .setSink(outputs -> {
                    runner.interrupt();
                    new CountDownLatch(1).await();
                })
                .onPartition(event -> events.add(event.type()))
                .build();
        assertThatThrownBy(group::run).isInstanceOf(InterruptedException.class);
        assertThat(events).containsExactly(PartitionEvent.Type.CLAIMED, PartitionEvent.Type.LOST);
    }

    private static Map<String, Object> with(String name, Object value) {
        Map<String, Object> settings = new HashMap<>(kafka);
        settings.put(name, value);
        return settings;
    }

    private static void create(String topic, int partitions, Map<String, String> settings) throws InterruptedException {
        brokers.create(new NewTopic(topic, Optional.of(partitions), Optional.empty()).configs(settings));
        while (brokers.describe(topic).isEmpty()) {
            Thread.sleep(20);
        }
    }

    private static List<ConsumerRecord<byte[], byte[]>> readAll(String topic, int number) throws InterruptedException {
        TopicPartition partition = new TopicPartition(topic, number);
        long end = brokers.endOf(partition, IsolationLevel.READ_UNCOMMITTED);
        List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
        try (var consumer = new PartitionConsumer(kafka, partition)) {
            consumer.seek(consumer.firstOffset(), OptionalInt.empty());
            while (consumer.position() < end) {
                records.addAll(consumer.poll());
            }
        }
        return records;
    }
}
