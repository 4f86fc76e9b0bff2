package ebbstore.client.transport;

import ebbstore.client.EbbException;
import ebbstore.v1.LookupRequest;
import ebbstore.v1.LookupResponse;
import ebbstore.v1.Operation;
import ebbstore.v1.Result;
import ebbstore.v1.StateServiceGrpc;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/**
 * Sends the same reads to several servers, and picks the right answer to each.
 *
 * @param job has the stores and the partitioner
 */
public record Lookups(List<Connection> servers, LookupRequest job) {
    /** With the longest keys, a request stays well under its limit. */
    private static final int CALL_OPERATIONS = 1024;

    /** Exactly one of the two is null. */
    private record Reply(LookupResponse response, EbbException error) {}

    /** Gives one result for each operation, or fails as the first of them that has none. */
    public CompletableFuture<List<Result>> run(List<Operation> operations) {
        List<CompletableFuture<List<Result>>> parts = new ArrayList<>();
        for (int from = 0; from < operations.size(); from += CALL_OPERATIONS) {
            parts.add(askAll(operations.subList(from, Math.min(from + CALL_OPERATIONS, operations.size()))));
        }
        return joined(parts);
    }

    private CompletableFuture<List<Result>> askAll(List<Operation> operations) {
        LookupRequest request = job.toBuilder().addAllOperations(operations).build();
        int count = operations.size();
        return allOf(servers.stream().map(server -> ask(server, request)).toList())
                .thenCompose(replies -> {
                    // Only a server can tell that the values do not fit in one response.
                    if (count > 1
                            && replies.stream().anyMatch(reply -> EbbException.hasReason(reply.error(), "TOO_LARGE"))) {
                        return joined(List.of(
                                askAll(operations.subList(0, count / 2)),
                                askAll(operations.subList(count / 2, count))));
                    }
                    return CompletableFuture.completedFuture(IntStream.range(0, count)
                            .mapToObj(index -> best(replies, index))
                            .toList());
                });
    }

    private static CompletableFuture<Reply> ask(Connection server, LookupRequest request) {
        return server.unary(StateServiceGrpc.getLookupMethod(), request, Connection.Kind.READ)
                .handle((response, error) -> new Reply(response, error == null ? null : Errors.typed(error)));
    }

    private static Result best(List<Reply> replies, int index) {
        Result result = replies.stream()
                .map(Reply::response)
                .filter(Objects::nonNull)
                .max(Comparator.<LookupResponse>comparingLong(response -> response.getEpochs(index))
                        .thenComparing(response -> !response.getResults(index).hasFailure())
                        .thenComparing(response -> !response.getResults(index)
                                .getFailure()
                                .getReason()
                                .equals("STORE_NOT_FOUND")))
                .orElseThrow(() -> replies.get(0).error())
                .getResults(index);
        if (result.hasFailure()) {
            EbbException error = Errors.of(result.getFailure());
            // A server that is down may be why the store was not found.
            replies.stream().map(Reply::error).filter(Objects::nonNull).forEach(error::addSuppressed);
            throw error;
        }
        return result;
    }

    private static CompletableFuture<List<Result>> joined(List<CompletableFuture<List<Result>>> parts) {
        return allOf(parts)
                .thenApply(results -> results.stream().flatMap(List::stream).toList());
    }

    private static <T> CompletableFuture<List<T>> allOf(List<CompletableFuture<T>> futures) {
        return CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new))
                .thenApply(done -> futures.stream().map(CompletableFuture::join).toList());
    }
}
