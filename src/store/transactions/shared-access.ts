// Runs the operations of a client that is not the store's owner, and decides whether they need the write lock.
import { nextLoopTurn } from '../../base/concurrency/pacer.js';
import type { Store } from '../store.js';
import type { PendingAnswer } from './pending-answer.js';
import type { Transaction } from './transaction.js';

/** A peek cannot pause, since commits would change what it reads. One that needs more slices takes the lock after all. */
export const SLICES_WITHOUT_LOCK = 4;

/** Gives a function that does one slice of the work in that transaction, and returns the result once there is one. */
export type Work<T> = (transaction: Transaction) => () => T | undefined;

/**
 * Commits the work, or rolls it back if it throws. The error is then the answer, since a refusal too can rest on
 * another client's last write. On a claimed store all reads are peeks. It rejects only if no work was committed or refused.
 */
export async function runShared<T>(store: Store, work: Work<T>, isPeek = false): Promise<PendingAnswer<T>> {
  store.closed.throwIfAborted();
  const peeked = isPeek || store.isClaimed ? tryWithoutLock(store, work) : undefined;
  if (peeked) return peeked;

  const lock = await store.lock();
  const transaction = lock.begin(store.isClaimed ? 'peek' : 'write');
  try {
    for (const slice = work(transaction); ; await nextLoopTurn()) {
      const result = slice();
      if (result !== undefined) return transaction.commit(result);
    }
  } catch (error) {
    return refuse(store, transaction, error);
  } finally {
    lock.release();
  }
}

function tryWithoutLock<T>(store: Store, work: Work<T>): PendingAnswer<T> | undefined {
  const transaction = store.peek();
  try {
    const slice = work(transaction);
    for (let count = 0; count < SLICES_WITHOUT_LOCK; count++) {
      const result = slice();
      if (result !== undefined) return transaction.commit(result);
    }
    transaction.end();
    return undefined;
  } catch (error) {
    return refuse(store, transaction, error);
  }
}

function refuse<T>(store: Store, transaction: Transaction, error: unknown): PendingAnswer<T> {
  transaction.end();
  return store.refusal(error);
}
