import type { Release } from '../../base/concurrency/semaphore.js';
import { EbbError } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import type { Operation, Result } from '../../state/operations/operation.js';
import type { Session } from '../../state/session.js';
import type { Store } from '../store.js';
import { apply } from './apply.js';

/** A transaction that holds the store's turn over many steps, within the limits on its size. */
export class OpenTransaction {
  readonly session: Session;
  private reservedBytes = 0;
  private isOver = false;

  constructor(
    private readonly store: Store,
    private readonly release: Release,
    isReadOnly = false,
  ) {
    this.session = store.begin(isReadOnly);
  }

  /** After a throw, the transaction must not be committed. */
  apply(operation: Operation): Result {
    const { session, store } = this;
    const result = apply(store, session, operation);
    const { sizeBytes } = session.kv;
    const grownBytes = sizeBytes - this.reservedBytes;
    if (grownBytes === 0) return result;

    // The server's budget is for memory, and so counts cleanup too.
    const all = store.context.openTransactions;
    all.sizeBytes += grownBytes;
    this.reservedBytes = sizeBytes;
    if (sizeBytes - session.cleanupBytes > LIMITS.transactionBytes) {
      throw new EbbError(
        'TOO_LARGE',
        `A transaction holds at most ${LIMITS.transactionBytes} bytes. Commit sooner.`,
      );
    }
    if (grownBytes > 0 && all.sizeBytes > LIMITS.openTransactionBytes) {
      throw new EbbError(
        'LIMIT_REACHED',
        `The server's open transactions hold over ${LIMITS.openTransactionBytes} bytes. Commit sooner, and try again.`,
      );
    }
    return result;
  }

  commit(): void {
    this.store.commit(this.session);
    this.end();
  }

  /** Rolls back whatever was not committed, and passes the turn on. */
  end(): void {
    if (this.isOver) return;
    this.isOver = true;
    this.store.context.openTransactions.sizeBytes -= this.reservedBytes;
    this.store.keepReading(this.session);
    this.store.release();
    this.release();
  }
}
