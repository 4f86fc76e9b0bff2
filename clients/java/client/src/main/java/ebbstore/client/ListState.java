package ebbstore.client;

import ebbstore.v1.Replace;
import ebbstore.v1.Touch;
import java.util.Collection;
import java.util.concurrent.CompletableFuture;

/** One key's list. */
public final class ListState<T> extends AbstractListState<T> {
    ListState(StateAccess access, ListStateDescriptor<T> descriptor, Codec<T> codec) {
        super(access, descriptor, codec);
    }

    /** Renews a list that expires whole. Gives whether there was a live one. */
    public CompletableFuture<Boolean> touch() {
        return access.touch(Touch::getDefaultInstance);
    }

    /** Replaces the whole list. */
    public CompletableFuture<Outcome> update(Collection<? extends T> values) {
        return access.write(
                operation -> operation.setReplace(Replace.newBuilder().addAllValues(encode(values))), Outcome::of);
    }
}
