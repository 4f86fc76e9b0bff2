package ebbstore.client;

import com.google.protobuf.ByteString;
import ebbstore.v1.OpenRequest;
import ebbstore.v1.OwnRequest;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;

/** How a store is opened or claimed. It is immutable: each method gives a copy. */
public final class OpenOptions {
    private static final OpenOptions DEFAULTS = new OpenOptions(OwnRequest.getDefaultInstance());

    private final OwnRequest settings;

    private OpenOptions(OwnRequest settings) {
        this.settings = settings;
    }

    public static OpenOptions defaults() {
        return DEFAULTS;
    }

    /**
     * Applies declarations that differ from the stored ones, instead of failing with {@code DESCRIPTOR_MISMATCH}. It
     * changes a codec only while the state is empty: see {@link Admin#relabelState}.
     */
    public OpenOptions updating() {
        return with(request -> request.getClaimBuilder().setUpdate(true));
    }

    /** The inputs whose lowest watermark is the store's. */
    public OpenOptions withWatermarkInputs(String... inputs) {
        return with(request -> request.getClaimBuilder()
                .getOptionsBuilder()
                .clearWatermarkInputs()
                .addAllWatermarkInputs(Messages.listOf(List.of(inputs), Bytes::wellFormed)));
    }

    /** For tests: processing time starts at 0, and moves only by {@link Operations#setClock}. */
    public OpenOptions withManualClock() {
        return with(request -> request.getClaimBuilder().getOptionsBuilder().setManualClock(true));
    }

    /** For a claim: names the owner, in up to 64 bytes that no other uses. The default is random. */
    public OpenOptions withOwnerId(Bytes ownerId) {
        return with(request -> request.setOwnerId(ownerId.content));
    }

    /** For a claim: fails with {@code FENCED} unless the store's last claim was this owner's. */
    public OpenOptions resuming(Bytes ownerId) {
        return with(request -> request.setOwnerId(ownerId.content).setResume(true));
    }

    OpenRequest openRequest(String store, StateDeclaration<?, ?>[] states) {
        OpenRequest.Builder request = settings.getClaim().toBuilder().setStore(store);
        Arrays.stream(states).forEach(state -> request.addStates(state.toMessage()));
        return request.build();
    }

    OwnRequest ownRequest(String store, StateDeclaration<?, ?>[] states) {
        OwnRequest.Builder request = settings.toBuilder().setClaim(openRequest(store, states));
        if (request.getOwnerId().isEmpty()) {
            request.setOwnerId(ByteString.copyFromUtf8(UUID.randomUUID().toString()));
        }
        return request.build();
    }

    private OpenOptions with(Consumer<OwnRequest.Builder> change) {
        OwnRequest.Builder request = settings.toBuilder();
        change.accept(request);
        return new OpenOptions(request.build());
    }
}
