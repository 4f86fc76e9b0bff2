package ebbstore.client;

import ebbstore.client.transport.Connection;
import ebbstore.client.transport.Connection.Kind;
import ebbstore.v1.AdminServiceGrpc;
import ebbstore.v1.CompactRequest;
import ebbstore.v1.DescribeKeyRequest;
import ebbstore.v1.DescribeServerRequest;
import ebbstore.v1.DescribeSkewRequest;
import ebbstore.v1.DescribeStoreRequest;
import ebbstore.v1.DropStateRequest;
import ebbstore.v1.DropStoreRequest;
import ebbstore.v1.ListStoresRequest;
import ebbstore.v1.RelabelStateRequest;
import ebbstore.v1.SweepRequest;
import ebbstore.v1.SweepResponse;
import ebbstore.v1.VerifyRequest;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Inspects and maintains stores. */
public final class Admin {
    public record Compacted(long diskBytesBefore, long diskBytesAfter) {}

    private final Connection connection;

    Admin(Connection connection) {
        this.connection = connection;
    }

    public CompletableFuture<ServerInfo> describeServer() {
        return connection.unary(
                AdminServiceGrpc.getDescribeServerMethod(),
                DescribeServerRequest.getDefaultInstance(),
                Kind.READ,
                ServerInfo::of);
    }

    public CompletableFuture<List<String>> listStores() {
        return connection.unary(
                AdminServiceGrpc.getListStoresMethod(),
                ListStoresRequest.getDefaultInstance(),
                Kind.READ,
                response -> List.copyOf(response.getStoresList()));
    }

    public CompletableFuture<StoreInfo> describeStore(String store) {
        return connection.unary(
                AdminServiceGrpc.getDescribeStoreMethod(),
                DescribeStoreRequest.newBuilder().setStore(store).build(),
                Kind.READ,
                StoreInfo::of);
    }

    public CompletableFuture<Skew> describeSkew(String store, String state) {
        return connection.unary(
                AdminServiceGrpc.getDescribeSkewMethod(),
                DescribeSkewRequest.newBuilder().setStore(store).setState(state).build(),
                Kind.READ,
                Skew::of);
    }

    /** The first page's token is {@link Bytes#EMPTY}. */
    public CompletableFuture<KeyInfo> describeKey(String store, Bytes key, Bytes pageToken) {
        return connection.unary(
                AdminServiceGrpc.getDescribeKeyMethod(),
                DescribeKeyRequest.newBuilder()
                        .setStore(store)
                        .setKey(key.content)
                        .setPageToken(pageToken.content)
                        .build(),
                Kind.READ,
                KeyInfo::of);
    }

    public CompletableFuture<Void> dropStore(String store) {
        return connection.unary(
                AdminServiceGrpc.getDropStoreMethod(),
                DropStoreRequest.newBuilder().setStore(store).build(),
                Kind.WRITE,
                Messages::nothing);
    }

    public CompletableFuture<Void> dropState(String store, String state) {
        return connection.unary(
                AdminServiceGrpc.getDropStateMethod(),
                DropStateRequest.newBuilder().setStore(store).setState(state).build(),
                Kind.WRITE,
                Messages::nothing);
    }

    /**
     * Changes the names of a state's codecs, and none of its bytes. Use it only if the new codecs read the old bytes.
     * Null keeps a name, and an empty one removes it.
     */
    public CompletableFuture<Void> relabelState(String store, String state, String codec, String mapKeyCodec) {
        RelabelStateRequest.Builder request =
                RelabelStateRequest.newBuilder().setStore(store).setState(state);
        Optional.ofNullable(codec).map(Bytes::wellFormed).ifPresent(request::setCodec);
        Optional.ofNullable(mapKeyCodec).map(Bytes::wellFormed).ifPresent(request::setMapKeyCodec);
        return connection.unary(
                AdminServiceGrpc.getRelabelStateMethod(), request.build(), Kind.WRITE, Messages::nothing);
    }

    /** Removes all that is expired now, and gives the number of entries. */
    public CompletableFuture<Long> sweep(String store) {
        return connection.unary(
                AdminServiceGrpc.getSweepMethod(),
                SweepRequest.newBuilder().setStore(store).build(),
                Kind.LONG_WRITE,
                SweepResponse::getEntriesCleanedUp);
    }

    /** Gives free space back to the file system while the store keeps serving. */
    public CompletableFuture<Compacted> compact(String store) {
        return connection.unary(
                AdminServiceGrpc.getCompactMethod(),
                CompactRequest.newBuilder().setStore(store).build(),
                Kind.LONG_WRITE,
                response -> new Compacted(response.getDiskBytesBefore(), response.getDiskBytesAfter()));
    }

    /** Gives the problems found, which for a sound store are none. */
    public CompletableFuture<List<String>> verify(String store) {
        return connection.unary(
                AdminServiceGrpc.getVerifyMethod(),
                VerifyRequest.newBuilder().setStore(store).build(),
                Kind.LONG_READ,
                response -> List.copyOf(response.getProblemsList()));
    }
}
