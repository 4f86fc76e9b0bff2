package ebbstore.bench;

import java.util.List;
import org.apache.flink.api.common.state.StateTtlConfig;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.runtime.util.EnvironmentInformation;
import org.apache.flink.state.rocksdb.EmbeddedRocksDBStateBackend;
import org.apache.flink.state.rocksdb.RocksDBOptions;
import org.apache.flink.streaming.api.operators.StreamMap;
import org.apache.flink.streaming.util.KeyedOneInputStreamOperatorTestHarness;

/**
 * Flink's keyed state on its embedded RocksDB, on one thread as in a task. Flink writes no log, and this takes no
 * checkpoints, so unlike the other turns it makes nothing durable.
 */
final class RocksDbTurn {
    /** What a task manager of the default size gives its one slot. The harness would give RocksDB a few MiB. */
    private static final MemorySize MEMORY = MemorySize.ofMebiBytes(512);

    private RocksDbTurn() {}

    static Turn run(Work work) throws Exception {
        StreamMap<String, String> operator = new StreamMap<>(key -> key);
        var harness =
                new KeyedOneInputStreamOperatorTestHarness<String, String, String>(operator, key -> key, Types.STRING);
        Configuration settings = new Configuration().set(RocksDBOptions.FIX_PER_SLOT_MEMORY_SIZE, MEMORY);
        harness.setStateBackend(
                new EmbeddedRocksDBStateBackend().configure(settings, RocksDbTurn.class.getClassLoader()));
        harness.open();
        try {
            var descriptor = new ValueStateDescriptor<>("value", PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO);
            descriptor.enableTimeToLive(StateTtlConfig.newBuilder(Work.TTL).build());
            ValueState<byte[]> state = operator.getKeyedStateStore().getState(descriptor);
            harness.setStateTtlProcessingTime(System.currentTimeMillis());
            for (int index = 0; index < work.keys().count; index++) {
                operator.setCurrentKey(Keys.at(index));
                state.update(Work.nextValue());
            }
            Work.Lane lane = keys -> {
                for (String key : keys) {
                    harness.setStateTtlProcessingTime(System.currentTimeMillis());
                    operator.setCurrentKey(key);
                    Work.checkFound(state.value() != null, key);
                    state.update(Work.nextValue());
                }
            };
            return work.measure(List.of(lane), "Flink " + EnvironmentInformation.getVersion() + ", embedded RocksDB");
        } finally {
            harness.close();
        }
    }
}
