package ebbstore.client.conformance;

import ebbstore.client.AbstractMapStateDescriptor;
import ebbstore.client.AggregatingStateDescriptor;
import ebbstore.client.Codec;
import ebbstore.client.Codecs;
import ebbstore.client.CounterMapStateDescriptor;
import ebbstore.client.ListStateDescriptor;
import ebbstore.client.MapStateDescriptor;
import ebbstore.client.Reducer;
import ebbstore.client.ReducingStateDescriptor;
import ebbstore.client.StateDeclaration;
import ebbstore.client.StateDescriptor;
import ebbstore.client.StateTtlConfig;
import ebbstore.client.ValueStateDescriptor;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Locale;
import java.util.Set;

/** The scenarios' states as descriptors. */
final class Descriptors {
    private Descriptors() {}

    static StateDeclaration<?, ?> of(String name, Step state) {
        StateDescriptor<?, ?, ?> descriptor = ofKind(name, state);
        if (state.has("ttl")) {
            descriptor.enableTimeToLive(ttlOf(state));
        }
        if (state.text("time", "processing").equals("event")) {
            descriptor.inEventTime();
        }
        if (state.flag("notify")) {
            descriptor.notifyOnExpiry();
        }
        return state.has("window") ? Windows.of(state, "").over(descriptor) : descriptor;
    }

    private static StateDescriptor<?, ?, ?> ofKind(String name, Step state) {
        Codec<String> codec = Codecs.of(
                state.text("codec", ""),
                text -> text.getBytes(StandardCharsets.UTF_8),
                bytes -> new String(bytes, StandardCharsets.UTF_8));
        String kind = state.text("kind", "value");
        String scope = state.text("scope", "keyed");
        return switch (kind) {
            case "value" -> new ValueStateDescriptor<>(name, codec);
            case "list" -> {
                var list = new ListStateDescriptor<>(name, codec);
                if (state.count("cap") > 0) {
                    list.setMaxLength(state.count("cap"));
                }
                if (state.flag("whole")) {
                    list.expiresWhole();
                }
                yield scope.equals("split")
                        ? list.asOperatorState()
                        : scope.equals("union") ? list.asUnionState() : list;
            }
            case "map" -> {
                AbstractMapStateDescriptor<?, ?, ?, ?> map = mapOf(name, state, codec);
                if (state.flag("whole")) {
                    map.expiresWhole();
                }
                yield scope.equals("broadcast") ? map.asBroadcastState() : map;
            }
            case "stats" -> AggregatingStateDescriptor.stats(name);
            case "decay" -> AggregatingStateDescriptor.decayedSum(name, Duration.ofMillis(state.number("halfLife")));
            default -> {
                Reducer reducer = reducerOf(kind);
                yield takesLongs(state)
                        ? ReducingStateDescriptor.ofLongs(name, reducer)
                        : ReducingStateDescriptor.ofDoubles(name, reducer);
            }
        };
    }

    private static AbstractMapStateDescriptor<?, ?, ?, ?> mapOf(String name, Step state, Codec<String> codec) {
        if (!state.has("counters")) {
            return new MapStateDescriptor<>(name, codec, codec);
        }
        Reducer reducer = reducerOf(state.text("counters"));
        return takesLongs(state)
                ? CounterMapStateDescriptor.ofLongs(name, codec, reducer)
                : CounterMapStateDescriptor.ofDoubles(name, codec, reducer);
    }

    private static Reducer reducerOf(String name) {
        return Reducer.valueOf(name.toUpperCase(Locale.ROOT));
    }

    static boolean takesLongs(Step state) {
        return Set.of("sum", "min", "max").contains(state.text("counters", state.text("kind", "value")))
                && state.text("numbers", "int64").equals("int64");
    }

    private static StateTtlConfig ttlOf(Step state) {
        StateTtlConfig.Builder ttl = StateTtlConfig.newBuilder(Duration.ofMillis(state.number("ttl")))
                .cleanupIncrementally(state.count("incremental"));
        ttl.setUpdateType(
                switch (state.text("renew", "write")) {
                    case "create" -> StateTtlConfig.UpdateType.OnCreate;
                    case "read-and-write" -> StateTtlConfig.UpdateType.OnReadAndWrite;
                    default -> StateTtlConfig.UpdateType.OnCreateAndWrite;
                });
        if (state.flag("returnExpired")) {
            ttl.returnExpiredIfNotCleanedUp();
        }
        if (state.flag("keepInSnapshots")) {
            ttl.keepExpiredInSnapshots();
        }
        if (state.has("background") && !state.flag("background")) {
            ttl.disableCleanupInBackground();
        }
        return ttl.build();
    }
}
