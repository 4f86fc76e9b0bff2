package ebbstore.client;

import ebbstore.v1.Result;
import ebbstore.v1.ValueKind;
import java.util.Optional;

/** One value per key. */
public final class ValueStateDescriptor<T> extends StateDescriptor<ValueState<T>, T, ValueStateDescriptor<T>> {
    private final Codec<T> codec;

    public ValueStateDescriptor(String name, Codec<T> codec) {
        super(name, codec.name());
        this.codec = codec;
        message.setValue(ValueKind.getDefaultInstance());
    }

    @Override
    ValueStateDescriptor<T> self() {
        return this;
    }

    @Override
    ValueState<T> bind(StateAccess access) {
        return new ValueState<>(access, this, codec);
    }

    @Override
    T contentOf(ebbstore.v1.Entry entry) {
        return Codecs.decode(codec, entry.getValue());
    }

    Optional<T> valueIn(Result result) {
        return Messages.entryIn(result).map(entry -> Codecs.decodeNonNull(codec, entry.getValue()));
    }
}
