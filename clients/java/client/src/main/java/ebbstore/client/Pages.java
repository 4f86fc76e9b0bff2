package ebbstore.client;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Items that are fetched a page at a time, once they are asked for. Each page reads the store as it then is. */
public sealed class Pages<T> permits Range {
    /** Fetches up to {@code size} items, or with 0 as many as the server fits. */
    interface Source<T> {
        CompletableFuture<Page<T>> fetch(Bytes token, int size);
    }

    static final long NO_LIMIT = Long.MAX_VALUE;

    final long limit;
    final int pageSize;
    private final Source<T> source;

    Pages(Source<T> source) {
        this(source, NO_LIMIT, 0);
    }

    Pages(Source<T> source, long limit, int pageSize) {
        if (limit < 0 || pageSize < 0) {
            throw new IllegalArgumentException("A limit or a page size cannot be negative.");
        }
        this.source = source;
        this.limit = limit;
        this.pageSize = pageSize;
    }

    /** The most items to give in all. */
    public Pages<T> limit(long limit) {
        return new Pages<>(source, limit, pageSize);
    }

    /** The most items to fetch at a time. The default, 0, is as many as the server fits. */
    public Pages<T> pageSize(int pageSize) {
        return new Pages<>(source, limit, pageSize);
    }

    /** One page, for callers that keep the token themselves. The first page's token is {@link Bytes#EMPTY}. */
    public final CompletableFuture<Page<T>> page(Bytes token) {
        return fetch(token, limit).thenApply(Cursor::page);
    }

    public final CompletableFuture<Void> forEach(Consumer<? super T> action) {
        return drain(fetch(Bytes.EMPTY, limit), action);
    }

    public final CompletableFuture<List<T>> toList() {
        List<T> items = new ArrayList<>();
        return forEach(items::add).thenApply(done -> items);
    }

    /** It blocks for each page, when it gets there. */
    public final Stream<T> stream() {
        Cursor<T> start = new Cursor<>(new Page<>(List.of(), Optional.of(Bytes.EMPTY)), limit);
        return Stream.iterate(
                        start,
                        Objects::nonNull,
                        cursor -> cursor.hasNext() ? next(cursor).join() : null)
                .flatMap(cursor -> cursor.page().items().stream());
    }

    private CompletableFuture<Void> drain(CompletableFuture<Cursor<T>> fetched, Consumer<? super T> action) {
        // One future for all pages: a chain of them would hold memory for each.
        CompletableFuture<Void> done = fetched.newIncompleteFuture();
        follow(fetched, action, done);
        return done;
    }

    private void follow(
            CompletableFuture<Cursor<T>> fetched, Consumer<? super T> action, CompletableFuture<Void> done) {
        fetched.thenAccept(first -> {
                    Cursor<T> cursor = first;
                    // A worker's pages arrive at once, so a callback for each would overflow the stack.
                    while (cursor != null) {
                        cursor.page().items().forEach(action);
                        if (!cursor.hasNext() || done.isDone()) {
                            done.complete(null);
                            return;
                        }
                        CompletableFuture<Cursor<T>> next = next(cursor);
                        cursor = next.getNow(null);
                        if (cursor == null) {
                            follow(next, action, done);
                        }
                    }
                })
                .whenComplete((nothing, error) -> {
                    if (error != null) {
                        done.completeExceptionally(error);
                    }
                });
    }

    private CompletableFuture<Cursor<T>> next(Cursor<T> cursor) {
        return fetch(cursor.page().nextToken().orElseThrow(), cursor.wanted());
    }

    /** Asks only for what is still wanted, since a read can renew what it returns. */
    private CompletableFuture<Cursor<T>> fetch(Bytes token, long wanted) {
        if (wanted == 0) {
            return CompletableFuture.completedFuture(new Cursor<>(new Page<>(List.of(), Optional.empty()), 0));
        }
        long size = Math.min(wanted, pageSize == 0 ? NO_LIMIT : pageSize);
        return source.fetch(token, size > Integer.MAX_VALUE ? 0 : (int) size).thenApply(page -> {
            List<T> items =
                    page.items().subList(0, (int) Math.min(wanted, page.items().size()));
            return new Cursor<>(new Page<>(items, page.nextToken()), wanted - items.size());
        });
    }

    private record Cursor<T>(Page<T> page, long wanted) {
        boolean hasNext() {
            return wanted > 0 && page.nextToken().isPresent();
        }
    }
}
