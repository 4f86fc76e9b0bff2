package ebbstore.client;

import ebbstore.v1.ListKind;
import ebbstore.v1.Scope;

/** Elements in the order of adding, each with its own timestamp. */
public final class ListStateDescriptor<T> extends StateDescriptor<ListState<T>, T, ListStateDescriptor<T>> {
    private final Codec<T> codec;

    public ListStateDescriptor(String name, Codec<T> codec) {
        super(name, codec.name());
        this.codec = codec;
        message.setList(ListKind.getDefaultInstance());
    }

    /** Keeps only the last so many elements added. */
    public ListStateDescriptor<T> setMaxLength(int maxLength) {
        if (maxLength <= 0) {
            throw new IllegalArgumentException("A list's maximum length must be above zero.");
        }
        message.setList(ListKind.newBuilder().setMaxLength(maxLength));
        return this;
    }

    /** All of a key's elements share one deadline, which each renewal moves. */
    public ListStateDescriptor<T> expiresWhole() {
        message.setExpiresWhole(true);
        return this;
    }

    /** A new descriptor, with a list for each window. */
    public WindowedListStateDescriptor<T> window(WindowAssigner windows) {
        return new WindowedListStateDescriptor<>(this, codec, windows);
    }

    /** One list for the store, whose elements are dealt among the new stores when it is rescaled. */
    public ListStateDescriptor<T> asOperatorState() {
        message.setScope(Scope.SCOPE_OPERATOR_SPLIT);
        return this;
    }

    /** One list for the store, of which every new store gets every element when it is rescaled. */
    public ListStateDescriptor<T> asUnionState() {
        message.setScope(Scope.SCOPE_OPERATOR_UNION);
        return this;
    }

    @Override
    ListStateDescriptor<T> self() {
        return this;
    }

    @Override
    ListState<T> bind(StateAccess access) {
        return new ListState<>(access, this, codec);
    }

    @Override
    T contentOf(ebbstore.v1.Entry entry) {
        return Codecs.decode(codec, entry.getValue());
    }
}
