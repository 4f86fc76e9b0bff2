package ebbstore.client.worker;

import ebbstore.client.Bytes;
import ebbstore.client.KeyContext;
import ebbstore.client.State;
import ebbstore.client.StateDeclaration;
import java.util.function.Function;

/**
 * A state under the key of the handler that uses it. Reads block, and give null for what is absent, as in Flink. A
 * write blocks only if it has a result.
 *
 * @param <H> the client's handle, which builds the operations
 * @param <S> the state's own class
 */
public abstract class ScopedState<H extends State, S> {
    final H handle;
    final KeyContext scope;
    final Function<KeyContext, S> rebind;

    ScopedState(KeyContext scope, StateDeclaration<? extends H, ?> descriptor, Function<KeyContext, S> rebind) {
        handle = scope.state(descriptor);
        this.scope = scope;
        this.rebind = rebind;
    }

    public final void clear() {
        CurrentCall.join(handle.clear());
    }

    /** Another instance of the state under the same key, such as a product's. */
    public final S inNamespace(Bytes namespace) {
        return rebind.apply(scope.inNamespace(namespace));
    }

    public final S inNamespace(String namespace) {
        return inNamespace(CurrentCall.namespaceOf(namespace));
    }

    /** A view that reads and writes as of this event time, instead of the handler's. */
    public final S at(long eventTimeMs) {
        return rebind.apply(scope.at(eventTimeMs));
    }
}
