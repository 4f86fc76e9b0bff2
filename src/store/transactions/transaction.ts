// Transactions: the one way in which a store is read and changed. execute.ts, pipeline.ts and shorthands.ts
// start them for clients that are not the owner, mostly through shared-access.ts.
// The commit path. A writer takes the store's write lock, and begins a transaction, which fixes the
// processing time. Each operation goes through `apply` to the state rules, whose writes gather in a write
// batch that no other reader sees. `commit` adds the changed metadata to the batch, and hands it to the
// engine, which in one synchronous step appends it to the write-ahead log's next group and copies it into the
// memtable. From then on every reader sees the writes, and the lock passes to the next writer, while the log
// fsyncs the group. The result for the client comes back as a PendingAnswer, which can be read only after
// that fsync. Much later, the engine flushes the memtable to LMDB.
import { EbbError } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import type { Operation, Result, Unfinished } from '../../state/operations/operation.js';
import { Session } from '../../state/session.js';
import { moveEventClock } from '../../state/timers/watermarks.js';
import type { HashedKey } from '../../storage/key-value.js';
import { WriteBatch } from '../../storage/memtable/write-batch.js';
import type { Store } from '../store.js';
import { apply } from './apply.js';
import type { PendingAnswer } from './pending-answer.js';

/**
 * - `write`: a client's operations.
 * - `maintenance`: changes that no operation asks for, such as cleanup. They do not count as the store's last write.
 * - `peek`: reads that renew and remove nothing.
 */
export type Purpose = 'write' | 'maintenance' | 'peek';

/** Get a transaction from `WriteLock.begin`, or a peek from `Store.peek`. */
export class Transaction {
  readonly session: Session;
  private batch: WriteBatch;
  private unfinished: Unfinished | undefined;
  private mayCommitEarly = false;
  private reservedBytes = 0;
  private isOver = false;

  constructor(
    private readonly store: Store,
    private readonly purpose: Purpose,
    nowMs: number,
    private readonly onEnd?: () => void,
  ) {
    this.batch = new WriteBatch(store.engine);
    this.session = new Session(this.batch, store.metadata, nowMs, purpose === 'peek');
  }

  /**
   * Runs one operation. An operation that is refused has written nothing. Returns undefined if the operation needs
   * more slices: let other work run, and call again with the same operation. `isAlone` says that the transaction's
   * operations need not be committed together.
   */
  apply(operation: Operation, isAlone = false): Result | undefined {
    const { store, session, unfinished } = this;
    // The cleanup that a long operation does is committed as it goes, unless earlier changes would go with it.
    if (!unfinished)
      this.mayCommitEarly = isAlone || (this.batch.keyCount === 0 && session.metadata === store.metadata);
    this.unfinished = undefined;
    const outcome = unfinished ? unfinished.resume() : apply(store, session, operation);
    if (outcome.type !== 'unfinished') return outcome;
    this.unfinished = outcome;
    if (outcome.isCleanup && this.mayCommitEarly) {
      this.publish();
      this.batch.release();
      this.batch = new WriteBatch(store.engine);
      session.restart(this.batch);
    }
    this.checkSize();
    return undefined;
  }

  /** Loads the records of a few keys into the processor's cache. One key alone would gain nothing. */
  prefetch(keys: readonly HashedKey[]): void {
    if (keys.length > 1) this.store.engine.prefetch(keys, this.batch);
  }

  /** Call it before a read whose write will come only after much other work. */
  remember(key: HashedKey): void {
    this.batch.remember(key);
  }

  /** Commits nothing before `commit`, not even the cleanup of a long first operation. */
  keepWhole(): void {
    this.session.change({});
  }

  /**
   * Charges the transaction's growth to the server's budget, and throws if a size limit is exceeded. Call it
   * after each operation if the transaction can outlast one slice. Do not commit after a throw.
   */
  checkSize(): void {
    const { sizeBytes } = this.batch;
    const grownBytes = sizeBytes - this.reservedBytes;
    if (grownBytes === 0) return;

    // The server's budget is for memory, and so counts cleanup too.
    const all = this.store.context.openTransactions;
    all.sizeBytes += grownBytes;
    this.reservedBytes = sizeBytes;
    if (sizeBytes - this.session.cleanupBytes > LIMITS.transactionBytes) {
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
  }

  /** Runs `work`, and commits with its result as the answer. Rolls back if it throws. */
  run<T>(work: (session: Session) => T): PendingAnswer<T> {
    try {
      return this.commit(work(this.session));
    } finally {
      this.end();
    }
  }

  /** Makes the writes visible, and ends the transaction. `answer` is held back until they are on disk. */
  commit<T>(answer: T): PendingAnswer<T> {
    this.publish();
    this.end();
    return this.store.answer(answer);
  }

  /** Rolls back whatever was not committed. A second call does nothing. */
  end(): void {
    if (this.isOver) return;
    this.isOver = true;
    const { store } = this;
    store.context.openTransactions.sizeBytes -= this.reservedBytes;
    // Even a failed operation can tell its caller that an entry has expired, which a restart must not undo.
    if (this.session.reliesOnClock && store.isServing) store.saveClock();
    this.batch.release();
    this.onEnd?.();
  }

  private publish(): void {
    const { store, session, batch, purpose } = this;
    store.closed.throwIfAborted();
    const isPeek = purpose === 'peek';
    if (!isPeek) {
      moveEventClock(session);
      session.seal();
    }
    // Even a peek can move a manual clock.
    const { clockSetToMs } = session;
    if (clockSetToMs !== undefined) store.clock.advanceTo(clockSetToMs);
    if (batch.keyCount > 0 || clockSetToMs !== undefined)
      store.commitRevision(batch, session.metadata, purpose !== 'maintenance');
    if (!isPeek) store.metadata = session.metadata;
    if (!isPeek || clockSetToMs !== undefined)
      for (const listener of store.commitListeners) listener(session);
  }
}
