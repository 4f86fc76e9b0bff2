package ebbstore.client;

import com.google.protobuf.ByteString;
import ebbstore.v1.Result;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** The entries of a list or a map, in order. */
public final class Range<T> extends Pages<Entry<T>> {
    private final StateAccess access;
    private final StateDescriptor<?, T, ?> descriptor;
    private final Consumer<ebbstore.v1.Range.Builder> shape;

    Range(StateAccess access, StateDescriptor<?, T, ?> descriptor, Consumer<ebbstore.v1.Range.Builder> shape) {
        this(access, descriptor, shape, NO_LIMIT, 0);
    }

    private Range(
            StateAccess access,
            StateDescriptor<?, T, ?> descriptor,
            Consumer<ebbstore.v1.Range.Builder> shape,
            long limit,
            int pageSize) {
        super(
                (token, size) -> read(
                                access,
                                shape.andThen(range ->
                                        range.setPageToken(token.content).setLimit(size)))
                        .thenApply(
                                page -> Page.of(page.getEntriesList(), descriptor::entryOf, page.getNextPageToken())),
                limit,
                pageSize);
        this.access = access;
        this.descriptor = descriptor;
        this.shape = shape;
    }

    public Range<T> reversed() {
        return new Range<>(
                access, descriptor, shape.andThen(range -> range.setReverse(!range.getReverse())), limit, pageSize);
    }

    @Override
    public Range<T> limit(long limit) {
        return new Range<>(access, descriptor, shape, limit, pageSize);
    }

    @Override
    public Range<T> pageSize(int pageSize) {
        return new Range<>(access, descriptor, shape, limit, pageSize);
    }

    /** What the entries hold, without their timestamps. */
    public CompletableFuture<List<T>> values() {
        return toList().thenApply(entries -> Messages.listOf(entries, Entry::value));
    }

    /** Counted on the server. It renews nothing. */
    public CompletableFuture<Long> count() {
        return countFrom(ByteString.EMPTY, 0);
    }

    private CompletableFuture<Long> countFrom(ByteString token, long counted) {
        return read(access, shape.andThen(range -> range.setPageToken(token).setCountOnly(true)))
                .thenCompose(page -> {
                    long total = counted + page.getCount();
                    return page.getNextPageToken().isEmpty() || total >= limit
                            ? CompletableFuture.completedFuture(Math.min(total, limit))
                            : countFrom(page.getNextPageToken(), total);
                });
    }

    private static CompletableFuture<ebbstore.v1.Page> read(
            StateAccess access, Consumer<ebbstore.v1.Range.Builder> shape) {
        return access.read(operation -> shape.accept(operation.getRangeBuilder()), Result::getPage);
    }
}
