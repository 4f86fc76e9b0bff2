package ebbstore.client;

import ebbstore.v1.Get;
import ebbstore.v1.Operation;
import ebbstore.v1.Scope;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * What a store is opened with: a {@link StateDescriptor}, or one that was given a window and so takes no TTL.
 *
 * @param <S> the handle to the state
 * @param <T> what one of its entries holds
 */
public abstract class StateDeclaration<S, T> {
    final ebbstore.v1.StateDescriptor.Builder message;
    private final String name;
    private volatile ebbstore.v1.StateDescriptor declared;

    StateDeclaration(ebbstore.v1.StateDescriptor.Builder message) {
        this.message = message;
        name = message.getName();
    }

    public final String getName() {
        return name;
    }

    abstract S bind(StateAccess access);

    abstract T contentOf(ebbstore.v1.Entry entry);

    /** Whether the state makes events that carry its entries. */
    boolean notifies() {
        return message.getNotifyOnExpiry();
    }

    final Entry<T> entryOf(ebbstore.v1.Entry entry) {
        return Entry.of(contentOf(entry), entry, OptionalLong.empty());
    }

    final boolean isKeyed() {
        return message.getScopeValue() == Scope.SCOPE_UNSPECIFIED_VALUE;
    }

    /** The kind, the window and the codecs, with which the server refuses a caller that would misread the state. */
    final ebbstore.v1.StateDescriptor declared() {
        if (declared == null) {
            declared = toMessage().toBuilder()
                    .clearName()
                    .clearTtl()
                    .clearTimeDomain()
                    .clearScope()
                    .clearNotifyOnExpiry()
                    .clearExpiresWhole()
                    .build();
        }
        return declared;
    }

    /** For a state that notifies: a read that changes nothing, and fails if the declaration no longer holds. */
    final Optional<Operation> pollCheck() {
        if (!notifies()) {
            return Optional.empty();
        }
        Operation.Builder peek =
                Operation.newBuilder().setState(name).setPeek(true).setDeclared(declared());
        if (message.hasList() || message.hasMap()) {
            peek.getRangeBuilder().setCountOnly(true).setLimit(1);
        } else {
            peek.setGet(Get.getDefaultInstance());
        }
        return Optional.of(peek.build());
    }

    /** Building changes a builder, and threads may share a descriptor. */
    final synchronized ebbstore.v1.StateDescriptor toMessage() {
        return message.build();
    }
}
