package ebbstore.client;

import com.google.protobuf.ByteString;
import ebbstore.v1.Result;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;

/** The entries of a list or a map, in order. */
public final class Range<T> extends Pages<Entry<T>> {
    private final StateAccess access;
    private final StateDeclaration<?, T> descriptor;
    private final Consumer<ebbstore.v1.Range.Builder> shape;

    Range(StateAccess access, StateDeclaration<?, T> descriptor, Consumer<ebbstore.v1.Range.Builder> shape) {
        this(access, descriptor, shape, NO_LIMIT, 0);
    }

    private Range(
            StateAccess access,
            StateDeclaration<?, T> descriptor,
            Consumer<ebbstore.v1.Range.Builder> shape,
            long limit,
            int pageSize) {
        super(
                (token, size) -> read(
                                access,
                                shape.andThen(range ->
                                        range.setPageToken(token.content).setLimit(size)))
                        .thenApply(result -> Page.of(
                                result.getPage().getEntriesList(),
                                stored -> Entry.of(descriptor.contentOf(stored), stored, Messages.asOfIn(result)),
                                result.getPage().getNextPageToken())),
                limit,
                pageSize);
        this.access = access;
        this.descriptor = descriptor;
        this.shape = shape;
    }

    public Range<T> reversed() {
        return with(range -> range.setReverse(!range.getReverse()));
    }

    /** Only the entries whose timestamp is this time or later. */
    public Range<T> since(long timeMs) {
        return with(range -> range.setFromTimeMs(timeMs));
    }

    /** Only the entries whose timestamp is earlier than this time. */
    public Range<T> before(long timeMs) {
        return with(range -> range.setToTimeMs(timeMs));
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

    private Range<T> with(Consumer<ebbstore.v1.Range.Builder> change) {
        return new Range<>(access, descriptor, shape.andThen(change), limit, pageSize);
    }

    private CompletableFuture<Long> countFrom(ByteString token, long counted) {
        return read(access, shape.andThen(range -> range.setPageToken(token).setCountOnly(true)))
                .thenApply(Result::getPage)
                .thenCompose(page -> {
                    long total = counted + page.getCount();
                    return page.getNextPageToken().isEmpty() || total >= limit
                            ? CompletableFuture.completedFuture(Math.min(total, limit))
                            : countFrom(page.getNextPageToken(), total);
                });
    }

    private static CompletableFuture<Result> read(StateAccess access, Consumer<ebbstore.v1.Range.Builder> shape) {
        return access.read(operation -> shape.accept(operation.getRangeBuilder()), Function.identity());
    }
}
