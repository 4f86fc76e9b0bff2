// Exclusive ownership of a store. claim.ts fences the previous owner, raises the epoch and creates an Owner.
// The Owner runs its stream's operations in transactions that can span many messages, and holds the write
// lock from a transaction's first operation until its commit, rollback or timeout.
import type { Cancel } from '../../base/clock.js';
import { Deferred } from '../../base/concurrency/deferred.js';
import { EbbError, toEbbError } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import { DONE, type Operation, type Result } from '../../state/operations/operation.js';
import type { Store } from '../store.js';
import { checkStoreOperation, isRead } from '../transactions/check-operation.js';
import type { SliceAnswer } from '../transactions/operation-slice.js';
import { OperationSlice } from '../transactions/operation-slice.js';
import { PendingAnswer } from '../transactions/pending-answer.js';
import type { Transaction } from '../transactions/transaction.js';
import type { WriteLock } from '../transactions/write-lock.js';

const FAILED = new EbbError(
  'TRANSACTION_FAILED',
  'An earlier operation failed, and the transaction was rolled back. Send Rollback to go on.',
);
const TIMED_OUT = new EbbError(
  'TRANSACTION_TIMEOUT',
  `The transaction was open for ${LIMITS.transactionMs} ms, and was rolled back. Send Rollback, and commit sooner.`,
);

/**
 * A transaction that has written nothing by this age ends by itself, so that it stops holding the store's clock.
 * It is long enough for a read and the write that follows it to see one time.
 */
const READ_ONLY_MS = 500;

/** A store's only writer, from its claim until it leaves or is fenced. */
export class Owner {
  private readonly ending = new Deferred<EbbError>();
  /** Resolves with the reason once this owner can write no more. */
  readonly ended = this.ending.promise;
  endedBy: EbbError | undefined;
  private transaction: Transaction | undefined;
  private lock: WriteLock | undefined;
  private hasWritten = false;
  private cancelTimeout: Cancel | undefined;
  /** What the next operation fails with, until a Rollback. */
  private failure: EbbError | undefined;

  constructor(readonly store: Store) {}

  /**
   * Runs one slice of operations, which ends early at a Commit or SetClock. Throws once the owner has ended.
   * Calls must not overlap.
   */
  async run(operations: Iterator<Operation>): Promise<SliceAnswer> {
    const slice = new OperationSlice(operations);
    for (let operation = slice.take(); operation; operation = slice.take()) {
      const { type } = operation.action;
      const starts = !this.transaction && !this.failure && type !== 'commit' && type !== 'rollback';
      if (starts) await this.begin();
      if (this.endedBy) throw this.endedBy;
      const session = this.transaction?.session;
      const workBefore = session?.work ?? 0;
      let result = this.step(operation, starts);
      for (; !result; result = this.step(operation, false)) {
        await this.store.betweenSlices();
        if (this.endedBy) throw this.endedBy;
      }
      slice.add(result);
      slice.work += (session?.work ?? 0) - workBefore;
      if (type === 'commit' || type === 'setClock') return slice.answeredBy(this.store.answer(slice.results));
    }
    return slice.answeredBy(PendingAnswer.uncommitted(slice.results));
  }

  /** Commits the open transaction, if there is one, so that a job can begin its own. Throws if it has failed. */
  commitOpen(): void {
    const error = this.endedBy ?? this.failure;
    if (error) throw error;
    this.transaction?.commit(DONE);
    this.rollBack();
  }

  /** Rolls back the open transaction, and gives up ownership of the store. */
  end(reason: EbbError): void {
    this.endedBy ??= reason;
    this.rollBack();
    if (this.store.owner === this) this.store.owner = undefined;
    this.ending.resolve(this.endedBy);
  }

  private async begin(): Promise<void> {
    const lock = await this.store.lock();
    if (this.endedBy) return lock.release();
    this.lock = lock;
    this.transaction = lock.begin('write');
    this.hasWritten = false;
    const { clock } = this.store.context;
    this.cancelTimeout = clock.after(READ_ONLY_MS, () => {
      if (!this.hasWritten) return this.endReading();
      this.cancelTimeout = clock.after(LIMITS.transactionMs - READ_ONLY_MS, () => this.fail(TIMED_OUT));
    });
  }

  /** Commits what the reads renewed and cleaned up. The owner's next operation starts a new transaction. */
  private endReading(): void {
    try {
      this.transaction?.commit(DONE);
      this.rollBack();
    } catch (thrown) {
      this.fail(toEbbError(thrown));
    }
  }

  /** Rolls back at once, so that an owner that never sends its Rollback holds nothing. */
  private fail(failure: EbbError): void {
    this.rollBack();
    this.failure = failure;
  }

  private step(operation: Operation, isFirst: boolean): Result | undefined {
    const { action } = operation;
    try {
      if (this.failure && action.type !== 'rollback') throw this.failure;
      if (action.type !== 'commit' && action.type !== 'rollback') return this.apply(operation, isFirst);
      checkStoreOperation(this.store.context, operation, action);
      if (action.type === 'commit') this.transaction?.commit(DONE);
      this.rollBack();
      this.failure = undefined;
      return DONE;
    } catch (thrown) {
      this.fail(FAILED);
      return { type: 'failure', error: toEbbError(thrown) };
    }
  }

  private apply(operation: Operation, isFirst: boolean): Result | undefined {
    const transaction = this.transaction as Transaction;
    const result = transaction.apply(operation);
    transaction.checkSize();
    const { action } = operation;
    if (action.type === 'setClock') {
      this.store.clock.advanceTo(action.timeMs);
      this.store.saveClock();
    } else this.hasWritten ||= !isRead(action) && action.type !== 'pollEvents';
    // An idle owner keeps polling, so an empty poll must not keep the write lock.
    if (isFirst && result?.type === 'events' && result.events.length === 0) this.endReading();
    return result;
  }

  private rollBack(): void {
    this.cancelTimeout?.();
    this.transaction?.end();
    this.lock?.release();
    this.transaction = this.lock = undefined;
  }
}
