import type { Store } from '../store.js';
import type { PendingAnswer } from './pending-answer.js';
import type { Transaction } from './transaction.js';

/**
 * A peek without the lock cannot pause, since commits would change what it reads. If it needs more slices
 * than this, it starts again under the lock.
 */
export const SLICES_WITHOUT_LOCK = 4;

/**
 * Returns a function that does one slice of the work in the transaction. That function returns the result, or
 * undefined if more slices are needed.
 */
export type Work<T> = (transaction: Transaction) => () => T | undefined;

/**
 * Commits the work, or rolls it back if it throws. The error then becomes the pending answer, since a refusal
 * can also depend on another client's last write. On a claimed store all reads are peeks. The promise itself
 * rejects only if the store is closed or its lock cannot be taken.
 */
export async function runShared<T>(store: Store, work: Work<T>, isPeek = false): Promise<PendingAnswer<T>> {
  store.closed.throwIfAborted();
  const peeked = isPeek || store.isClaimed ? tryWithoutLock(store, work) : undefined;
  if (peeked) return peeked;

  const lock = await store.lock();
  const transaction = lock.begin(store.isClaimed ? 'peek' : 'write');
  try {
    for (const slice = work(transaction); ; await store.betweenSlices()) {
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
