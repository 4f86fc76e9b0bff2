package ebbstore.client;

import com.google.protobuf.ByteString;
import ebbstore.v1.Append;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** What a list can do, with windows or without. */
public abstract sealed class AbstractListState<T> implements State permits ListState, WindowedListState {
    final StateAccess access;
    private final StateDeclaration<?, T> descriptor;
    private final Codec<T> codec;

    AbstractListState(StateAccess access, StateDeclaration<?, T> descriptor, Codec<T> codec) {
        this.access = access;
        this.descriptor = descriptor;
        this.codec = codec;
    }

    /** All the elements at once. */
    public final CompletableFuture<List<T>> get() {
        return range().values();
    }

    /** The elements, to be counted or read in parts. */
    public final Range<T> range() {
        return new Range<>(access, descriptor, range -> {});
    }

    public final CompletableFuture<Outcome> add(T value) {
        return addAll(Collections.singletonList(value));
    }

    public final CompletableFuture<Outcome> addAll(Collection<? extends T> values) {
        return access.write(
                operation -> operation.setAppend(Append.newBuilder().addAllValues(encode(values))), Outcome::of);
    }

    @Override
    public final CompletableFuture<Void> clear() {
        return access.clear();
    }

    final List<ByteString> encode(Collection<? extends T> values) {
        return values.stream().map(value -> Codecs.encode(codec, value)).toList();
    }
}
