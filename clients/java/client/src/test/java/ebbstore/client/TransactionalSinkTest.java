package ebbstore.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ebbstore.client.worker.OutboxMessage;
import ebbstore.client.worker.Output;
import ebbstore.client.worker.OutputTag;
import ebbstore.client.worker.SinkUnavailableException;
import ebbstore.client.worker.Source;
import ebbstore.client.worker.SourceRecord;
import ebbstore.client.worker.TransactionalSink;
import ebbstore.client.worker.Worker;
import ebbstore.client.worker.WorkerBuilder;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Exactly-once output, into memory. */
class TransactionalSinkTest extends WithJobs {
    private static class MemorySink implements TransactionalSink<Object> {
        final List<OutboxMessage> messages = new CopyOnWriteArrayList<>();
        final AtomicInteger openPublishers = new AtomicInteger();
        volatile String lastMarker;

        @Override
        public OutboxMessage encode(Output<Object> output) {
            byte[] value = output.value().toString().getBytes(UTF_8);
            return new OutboxMessage(output.id(), "", null, value, OptionalLong.empty(), List.of());
        }

        @Override
        public Publisher open(String store) throws Exception {
            openPublishers.incrementAndGet();
            return new Publisher() {
                @Override
                public Optional<String> marker() {
                    return Optional.ofNullable(lastMarker);
                }

                @Override
                public void publish(List<OutboxMessage> batch, String marker) throws Exception {
                    keep(batch, marker);
                }

                @Override
                public void close() {
                    openPublishers.decrementAndGet();
                }
            };
        }

        void keep(List<OutboxMessage> batch, String marker) throws Exception {
            messages.addAll(batch);
            lastMarker = marker;
        }

        List<String> values() {
            return messages.stream()
                    .map(each -> new String(each.value(), UTF_8))
                    .toList();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aPublicationOfUnknownOutcomeIsNeitherLostNorRepeated(boolean wasStored) throws Exception {
        List<String> retries = new CopyOnWriteArrayList<>();
        MemorySink sink = new MemorySink() {
            private boolean hasFailed;

            @Override
            void keep(List<OutboxMessage> batch, String marker) throws Exception {
                if (wasStored || hasFailed) {
                    super.keep(batch, marker);
                }
                if (!hasFailed) {
                    hasFailed = true;
                    throw new SinkUnavailableException("No answer.", null);
                }
            }
        };
        builder(sink).onRetry(error -> retries.add(error.reason())).build().run();
        assertThat(sink.values()).containsExactly("1", "2", "3");
        assertThat(retries).containsExactly("SINK_UNAVAILABLE");
        assertThat(sink.openPublishers).hasValue(0);
    }

    @Test
    void anotherErrorEndsTheRunAndTheNextOwnerPublishesEveryField() throws Exception {
        var headers = List.of(new OutboxMessage.Header("full", new byte[] {1}), new OutboxMessage.Header("none", null));
        List<OutboxMessage> encoded = new CopyOnWriteArrayList<>();
        MemorySink broken = new MemorySink() {
            @Override
            public OutboxMessage encode(Output<Object> output) {
                encoded.add(new OutboxMessage(output.id(), "there", new byte[0], null, OptionalLong.of(0), headers));
                return encoded.get(0);
            }

            @Override
            void keep(List<OutboxMessage> batch, String marker) {
                throw new IllegalStateException("Not allowed.");
            }
        };
        Source<String> one = Source.of(List.of("a 1"));
        assertThatThrownBy(builder(broken).setSource(clicks, one).build()::run).hasMessage("Not allowed.");
        MemorySink next = new MemorySink();
        builder(next).setSource(clicks, one).build().run();
        assertThat(next.messages)
                .usingRecursiveFieldByFieldElementComparator()
                .isEqualTo(encoded)
                .hasSize(1);
    }

    @Test
    void theJobCommitsWhileAPublicationHangs() throws Exception {
        CountDownLatch isPublishing = new CountDownLatch(1);
        Semaphore hasCommittedMore = new Semaphore(0);
        MemorySink sink = new MemorySink() {
            @Override
            void keep(List<OutboxMessage> batch, String marker) throws Exception {
                isPublishing.countDown();
                hasCommittedMore.acquire();
                super.keep(batch, marker);
            }
        };
        builder(sink)
                .setSource(clicks, (position, ctx) -> {
                    ctx.collect(List.of(new SourceRecord<>(0, "a 1")));
                    isPublishing.await();
                    ctx.collect(List.of(new SourceRecord<>(1, "a 2")));
                })
                .onCommit(positions -> hasCommittedMore.release(positions.getOrDefault("clicks", 0L) == 2 ? 2 : 0))
                .build()
                .run();
        assertThat(sink.values()).containsExactly("1", "2");
    }

    @Test
    void aStopDoesNotWaitForASinkThatCannotBeOpened() throws Exception {
        CompletableFuture<Worker<Object>> worker = new CompletableFuture<>();
        MemorySink sink = new MemorySink() {
            @Override
            public Publisher open(String store) throws Exception {
                worker.join().stop();
                new CountDownLatch(1).await();
                return super.open(store);
            }
        };
        worker.complete(builder(sink).build());
        worker.join().run();
        assertThat(client.open(store).join().positions().join()).isEmpty();
    }

    @Test
    void anOutputThatIsTooLargeFailsTheRunOrGoesToTheHook() throws Exception {
        var job = jobOf(
                (record, ctx, out) -> out.collect("x".repeat(Integer.parseInt(record.split(" ")[1]) % 4_000_000)));
        var sizes = Source.of(List.of("a 900000", "a 2900000", "a 3000001", "a 4000001"));
        assertThatThrownBy(Worker.newBuilder(client, store, job)
                        .setSource(clicks, sizes)
                        .setSink(new MemorySink())
                        .build()::run)
                .hasMessageContainingAll(store + "/record:clicks:2#0", "takes 30000", "onUndeliverable");

        List<String> refused = new ArrayList<>();
        MemorySink sink = new MemorySink() {
            @Override
            public void onUndeliverable(OutboxMessage message, EbbException error) {
                refused.add(message.id() + " " + error.reason());
            }
        };
        Worker.newBuilder(client, store + "-b", job)
                .setSource(clicks, sizes)
                .setSink(sink)
                .build()
                .run();
        assertThat(refused).containsExactly(store + "-b/record:clicks:2#0 TOO_LARGE");
        assertThat(sink.messages).extracting(each -> each.value().length).containsExactly(900_000, 2_900_000, 1);
    }

    @Test
    void onlyTheMainSinkCanBeTransactional() {
        assertThatThrownBy(() -> builder(new MemorySink()).setSink(new OutputTag<>("side"), new MemorySink()))
                .hasMessageContaining("only the main sink");
    }

    private WorkerBuilder<Object> builder(MemorySink sink) {
        return Worker.newBuilder(client, store, counting())
                .setSource(clicks, Source.of(List.of("a 1", "a 2", "a 3")))
                .setSink(sink);
    }
}
