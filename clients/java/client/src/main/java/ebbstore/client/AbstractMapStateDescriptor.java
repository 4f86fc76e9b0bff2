package ebbstore.client;

import ebbstore.v1.MapKind;
import ebbstore.v1.Scope;
import java.util.AbstractMap;
import java.util.Map;

/** What the descriptors of both kinds of map share. */
public abstract sealed class AbstractMapStateDescriptor<S, K, V, D extends AbstractMapStateDescriptor<S, K, V, D>>
        extends StateDescriptor<S, Map.Entry<K, V>, D> permits MapStateDescriptor, CounterMapStateDescriptor {
    final Codec<K> keyCodec;

    AbstractMapStateDescriptor(String name, Codec<K> keyCodec, String codecName, MapKind.Builder kind) {
        super(name, codecName);
        this.keyCodec = keyCodec;
        message.setMap(kind).setMapKeyCodec(Bytes.wellFormed(keyCodec.name()));
    }

    /** All of a key's entries share one deadline, which each renewal moves. */
    public final D expiresWhole() {
        message.setExpiresWhole(true);
        return self();
    }

    /** One map for the store, of which every new store gets a copy when it is rescaled. */
    public final D asBroadcastState() {
        message.setScope(Scope.SCOPE_BROADCAST);
        return self();
    }

    abstract V valueOf(ebbstore.v1.Entry entry);

    @Override
    final Map.Entry<K, V> contentOf(ebbstore.v1.Entry entry) {
        return new AbstractMap.SimpleImmutableEntry<>(Codecs.decode(keyCodec, entry.getMapKey()), valueOf(entry));
    }
}
