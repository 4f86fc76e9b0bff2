package ebbstore.client;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TransactionsTest extends WithServer {
    private final CompletableFuture<Void> gate = new CompletableFuture<>();

    @Test
    void aFailingTransactionDoesNotUndoAnother() {
        try (Owner owner = client.own("turns", NAME).join()) {
            var first = owner.transaction(() -> {
                owner.key("k").state(NAME).update("kept");
                return gate.thenCompose(open -> owner.setPosition("log", 1));
            });
            var second = owner.transaction(() -> {
                owner.key("k").state(NAME).update("undone");
                throw new ArithmeticException();
            });
            gate.complete(null);
            first.join();
            assertThatThrownBy(second::join).hasCauseInstanceOf(ArithmeticException.class);
        }
        assertThat(committed("turns")).hasValue("kept");
        assertThat(client.open("turns").join().positions().join()).isEqualTo(Map.of("log", 1L));
    }

    @Test
    void transactionsRunInTheOrderOfTheCallsAndMayBlock() {
        try (Owner owner = client.own("queue", NAME).join()) {
            ValueState<String> name = owner.key("k").state(NAME);
            owner.transaction(() -> gate);
            var all = IntStream.range(0, 10)
                    .mapToObj(digit -> owner.transaction(
                            () -> name.update(name.value().join().orElse("") + digit)))
                    .toList();
            gate.complete(null);
            all.get(9)
                    .thenCompose(done -> owner.transaction(name::value))
                    .thenCompose(stored -> name.update(stored.orElseThrow() + "!"))
                    .thenCompose(done -> owner.commit())
                    .join();
        }
        assertThat(committed("queue")).hasValue("0123456789!");
    }

    @Test
    void nestingIsRefused() {
        try (Owner owner = client.own("nested", NAME).join();
                Owner other = client.own("beside", NAME).join()) {
            ValueState<String> name = owner.key("k").state(NAME);
            Supplier<CompletableFuture<Outcome>> inner = () -> owner.transaction(() -> name.update("inner"));
            List<Supplier<CompletableFuture<Outcome>>> ways = List.of(
                    inner,
                    () -> name.value().thenCompose(stored -> inner.get()),
                    () -> name.value().thenComposeAsync(stored -> inner.get()),
                    () -> other.transaction(inner));
            for (var work : ways) {
                assertThatThrownBy(owner.transaction(work)::join).hasMessageContaining("cannot be nested");
            }
            owner.transaction(() -> other.transaction(() -> name.update("outer")))
                    .join();
        }
        assertThat(committed("nested")).hasValue("outer");
    }

    @Test
    void nestingBehindAnotherLibrarysFutureEndsAtTheTimeout() {
        ClientOptions options = patient().setTimeout(Duration.ofSeconds(2)).build();
        try (EbbClient hasty = EbbClient.connect(server.address(), options)) {
            Owner owner = hasty.withTimeout(Duration.ofMinutes(2)).own("stuck").join();
            var outer = owner.transaction(() -> gate.thenCompose(open -> owner.transaction(() -> gate)));
            gate.complete(null);
            assertThat(failure("DEADLINE_EXCEEDED", outer)).hasMessageContaining("nested");
        }
    }

    @Test
    void nobodyElseEndsARunningTransaction() {
        try (Owner owner = client.own("ended", NAME).join()) {
            var running = owner.transaction(() -> {
                owner.key("k").state(NAME).update("whole");
                return gate;
            });
            assertThatThrownBy(owner::commit).hasMessageContaining("is running");
            assertThatThrownBy(owner::rollback).hasMessageContaining("is running");
            gate.complete(null);
            running.join();
        }
        assertThat(committed("ended")).hasValue("whole");
    }

    @Test
    void earlierWritesAreNotTakenIntoATransaction() {
        try (Owner owner = client.own("earlier", NAME).join()) {
            owner.key("k").state(NAME).update("open");
            assertThat(failure("TRANSACTION_CONFLICT", owner.transaction(() -> gate)))
                    .hasMessageContaining("Commit or roll back");
            owner.commit().join();
        }
        assertThat(committed("earlier")).hasValue("open");
    }

    @Test
    void anOutsiderLearnsThatItsWriteSharedATransactionsFate() {
        try (Owner owner = client.own("outsider", NAME).join()) {
            ValueState<String> name = owner.key("k").state(NAME);
            var failing = owner.transaction(() -> gate);
            name.update("lost").join();
            gate.completeExceptionally(new ArithmeticException());
            assertThatThrownBy(failing::join).hasCauseInstanceOf(ArithmeticException.class);
            assertThat(failure("TRANSACTION_CONFLICT", owner.commit())).hasMessageContaining("rolled back with it");
            owner.rollback().join();

            CompletableFuture<Void> work = new CompletableFuture<>();
            var succeeding = owner.transaction(() -> work);
            name.update("taken along").join();
            work.complete(null);
            succeeding.join();
            assertThat(failure("TRANSACTION_CONFLICT", owner.rollback())).hasMessageContaining("committed with it");
            owner.commit().join();
        }
    }

    @Test
    void aCallbackThatOutlivesItsTransactionCannotWrite() {
        try (Owner owner = client.own("straggler", NAME).join()) {
            ValueState<String> name = owner.key("k").state(NAME);
            var straggler = owner.transaction(() -> completedFuture(name.value().thenComposeAsync(stored -> {
                        gate.join();
                        return name.update("too late");
                    })))
                    .join();
            gate.complete(null);
            failure("TRANSACTION_CONFLICT", straggler);
            owner.commit().join();
        }
        assertThat(committed("straggler")).isEmpty();
    }

    private static Optional<String> committed(String store) {
        return client.open(store).join().key("k").state(NAME).value().join();
    }
}
