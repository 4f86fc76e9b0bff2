package ebbstore.client;

import com.google.protobuf.ByteString;
import ebbstore.v1.Append;
import ebbstore.v1.Replace;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** One key's list. */
public final class ListState<T> implements State {
    private final StateAccess access;
    private final ListStateDescriptor<T> descriptor;
    private final Codec<T> codec;

    ListState(StateAccess access, ListStateDescriptor<T> descriptor, Codec<T> codec) {
        this.access = access;
        this.descriptor = descriptor;
        this.codec = codec;
    }

    /** All the elements at once. */
    public CompletableFuture<List<T>> get() {
        return range().values();
    }

    /** The elements, to be counted or read in parts. */
    public Range<T> range() {
        return new Range<>(access, descriptor, range -> {});
    }

    public CompletableFuture<Outcome> add(T value) {
        return addAll(Collections.singletonList(value));
    }

    public CompletableFuture<Outcome> addAll(Collection<? extends T> values) {
        return access.write(
                operation -> operation.setAppend(Append.newBuilder().addAllValues(encode(values))), Outcome::of);
    }

    /** Replaces the whole list. */
    public CompletableFuture<Outcome> update(Collection<? extends T> values) {
        return access.write(
                operation -> operation.setReplace(Replace.newBuilder().addAllValues(encode(values))), Outcome::of);
    }

    @Override
    public CompletableFuture<Void> clear() {
        return access.clear();
    }

    private List<ByteString> encode(Collection<? extends T> values) {
        return values.stream().map(value -> Codecs.encode(codec, value)).toList();
    }
}
