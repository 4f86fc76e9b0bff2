package ebbstore.client;

import ebbstore.client.transport.Runner;
import ebbstore.v1.Operation;
import ebbstore.v1.SetPosition;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Operations that commit together, and so can carry a source's position along with its effects. */
public abstract sealed class AtomicOperations extends Operations permits Batch, Owner {
    AtomicOperations(Runner runner, List<Operation> pollChecks) {
        super(runner, pollChecks);
    }

    /** Records where to resume a source. Fails with {@code POSITION_MISMATCH} unless it moves forward. */
    public final CompletableFuture<Void> setPosition(String source, long offset) {
        return run(operation -> operation.setSetPosition(position(source, offset)), Messages::nothing);
    }

    /** Fails unless the stored offset (0 if none) is the expected one, which makes a batch safe to repeat. */
    public final CompletableFuture<Void> setPosition(String source, long offset, long expectedOffset) {
        return run(
                operation -> operation.setSetPosition(position(source, offset).setExpectedOffset(expectedOffset)),
                Messages::nothing);
    }

    private static SetPosition.Builder position(String source, long offset) {
        return SetPosition.newBuilder().setSource(Bytes.wellFormed(source)).setOffset(offset);
    }
}
