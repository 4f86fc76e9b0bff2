package ebbstore.bench;

import ebbstore.client.Codecs;
import ebbstore.client.EbbClient;
import ebbstore.client.Store;
import ebbstore.client.ValueStateDescriptor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** The Java client, on a store that is already filled. */
final class EbbstoreTurn {
    private static final ValueStateDescriptor<byte[]> VALUES =
            new ValueStateDescriptor<>("value", Codecs.bytes()).enableTimeToLive(Work.TTL);

    private EbbstoreTurn() {}

    static Turn run(String socket, Work work) throws Exception {
        try (EbbClient client = EbbClient.connect("unix:" + socket)) {
            Store store = client.open("shared", VALUES).join();
            return work.measure(
                    Collections.nCopies(Work.LANES, keys -> runRound(store, keys)),
                    "ebbstore-client " + client.admin().describeServer().join().version());
        }
    }

    private static void runRound(Store store, List<String> keys) {
        List<Optional<byte[]>> found = store.getMany(VALUES, keys).join();
        List<byte[]> values = new ArrayList<>(keys.size());
        for (int index = 0; index < keys.size(); index++) {
            Work.checkFound(found.get(index).isPresent(), keys.get(index));
            values.add(Work.nextValue());
        }
        store.putMany(VALUES, keys, values).join();
    }
}
