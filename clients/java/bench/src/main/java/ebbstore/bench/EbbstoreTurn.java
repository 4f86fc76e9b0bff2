package ebbstore.bench;

import ebbstore.client.Codecs;
import ebbstore.client.EbbClient;
import ebbstore.client.Store;
import ebbstore.client.ValueStateDescriptor;

/** The Java client, on a store that is already filled. */
final class EbbstoreTurn {
    private EbbstoreTurn() {}

    static Turn run(String socket, Work work) throws Exception {
        var values = new ValueStateDescriptor<>("value", Codecs.bytes()).enableTimeToLive(Work.TTL);
        try (EbbClient client = EbbClient.connect("unix:" + socket)) {
            Store store = client.open("shared", values).join();
            long perSecond = work.concurrently(key -> {
                var state = store.key(key).state(values);
                return state.value().thenCompose(value -> {
                    Work.checkFound(value.isPresent(), key);
                    return state.update(Work.nextValue());
                });
            });
            return new Turn(
                    perSecond,
                    "ebbstore-client " + client.admin().describeServer().join().version());
        }
    }
}
