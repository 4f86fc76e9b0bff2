package ebbstore.client.transport;

import java.util.function.Supplier;

/**
 * Marks the code that runs for one transaction: its work, and the callbacks of the futures that the work got from
 * this client. Java carries no such mark through another library's future, so code without one can belong to it too.
 */
final class TransactionScope {
    private static final ThreadLocal<TransactionScope> CURRENT = new ThreadLocal<>();

    private final Transactions owner;
    /** The transaction of another owner, within which this one was started. */
    private final TransactionScope outer;

    volatile boolean isOver;

    TransactionScope(Transactions owner) {
        this.owner = owner;
        TransactionScope around = current();
        while (around != null && around.isOver) {
            around = around.outer;
        }
        outer = around;
    }

    /** Null if the calling code has no mark. */
    static TransactionScope current() {
        return CURRENT.get();
    }

    /** The calling code's transaction on this owner, or null. */
    static TransactionScope currentOf(Transactions owner) {
        TransactionScope scope = current();
        while (scope != null && scope.owner != owner) {
            scope = scope.outer;
        }
        return scope;
    }

    /** A null scope runs the code without a mark. */
    static <T> T within(TransactionScope scope, Supplier<T> code) {
        TransactionScope before = current();
        if (before == scope) {
            return code.get();
        }
        CURRENT.set(scope);
        try {
            return code.get();
        } finally {
            CURRENT.set(before);
        }
    }
}
