package ebbstore.client;

import ebbstore.v1.MapKind;

/** Entries in the order of their encoded map keys, each with its own timestamp. */
public final class MapStateDescriptor<K, V>
        extends AbstractMapStateDescriptor<MapState<K, V>, K, V, MapStateDescriptor<K, V>> {
    private final Codec<V> valueCodec;

    public MapStateDescriptor(String name, Codec<K> keyCodec, Codec<V> valueCodec) {
        super(name, keyCodec, valueCodec.name(), MapKind.newBuilder());
        this.valueCodec = valueCodec;
    }

    @Override
    MapStateDescriptor<K, V> self() {
        return this;
    }

    @Override
    MapState<K, V> bind(StateAccess access) {
        return new MapState<>(access, this, valueCodec);
    }

    @Override
    V valueOf(ebbstore.v1.Entry entry) {
        return Codecs.decode(valueCodec, entry.getValue());
    }
}
