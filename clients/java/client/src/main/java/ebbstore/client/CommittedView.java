package ebbstore.client;

import ebbstore.client.transport.Connection;
import ebbstore.v1.ScanRequest;
import ebbstore.v1.StateServiceGrpc;
import ebbstore.v1.WatchEventsRequest;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** The calls that look at a store from outside its streams, for {@link Store} and {@link Owner} alike. */
final class CommittedView {
    private CommittedView() {}

    static <T> Pages<KeyedEntry<T>> scan(
            Connection connection, String store, StateDeclaration<?, T> state, Bytes keyPrefix) {
        ScanRequest request = ScanRequest.newBuilder()
                .setStore(store)
                .setState(state.getName())
                .setDeclared(state.declared())
                .setKeyPrefix(keyPrefix.content)
                .build();
        Function<ebbstore.v1.KeyedEntry, KeyedEntry<T>> reader = found -> new KeyedEntry<>(
                new Bytes(found.getKey()), new Bytes(found.getNamespace()), state.entryOf(found.getEntry()));
        return new Pages<>((token, size) -> connection.unary(
                StateServiceGrpc.getScanMethod(),
                request.toBuilder().setPageToken(token.content).setLimit(size).build(),
                Connection.Kind.READ,
                page -> Page.of(page.getEntriesList(), reader, page.getNextPageToken())));
    }

    static CompletableFuture<Void> watch(Connection connection, String store, Runnable listener) {
        return connection.download(
                StateServiceGrpc.getWatchEventsMethod(),
                WatchEventsRequest.newBuilder().setStore(store).build(),
                Connection.Kind.LONG_READ,
                notice -> listener.run(),
                () -> null);
    }
}
