package ebbstore.client;

import ebbstore.v1.MapKind;
import ebbstore.v1.Scope;
import java.util.AbstractMap;
import java.util.Map;

/** Entries in the order of their encoded map keys, each with its own timestamp. */
public final class MapStateDescriptor<K, V>
        extends StateDescriptor<MapState<K, V>, Map.Entry<K, V>, MapStateDescriptor<K, V>> {
    final Codec<K> keyCodec;
    final Codec<V> valueCodec;

    public MapStateDescriptor(String name, Codec<K> keyCodec, Codec<V> valueCodec) {
        super(name, valueCodec.name());
        this.keyCodec = keyCodec;
        this.valueCodec = valueCodec;
        message.setMap(MapKind.getDefaultInstance()).setMapKeyCodec(Bytes.wellFormed(keyCodec.name()));
    }

    /** One map for the store, of which every new store gets a copy when it is rescaled. */
    public MapStateDescriptor<K, V> asBroadcastState() {
        message.setScope(Scope.SCOPE_BROADCAST);
        return this;
    }

    @Override
    MapStateDescriptor<K, V> self() {
        return this;
    }

    @Override
    MapState<K, V> bind(StateAccess access) {
        return new MapState<>(access, this);
    }

    @Override
    Map.Entry<K, V> contentOf(ebbstore.v1.Entry entry) {
        return new AbstractMap.SimpleImmutableEntry<>(
                Codecs.decode(keyCodec, entry.getMapKey()), Codecs.decode(valueCodec, entry.getValue()));
    }
}
