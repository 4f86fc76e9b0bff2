import type { Release } from '../../base/concurrency/semaphore.js';
import type { Session } from '../../state/session.js';
import type { Store } from '../store.js';
import { type Purpose, Transaction } from './transaction.js';

/** The right to change a store, which one writer holds at a time. Get it from `Store.lock`. */
export class WriteLock {
  constructor(
    readonly store: Store,
    /** Passes the lock to the next writer. End the open transaction first. */
    readonly release: Release,
  ) {}

  /**
   * Begins a transaction. Until it ends, all readers of the store use its time. End it before beginning
   * another.
   */
  begin(purpose: Purpose): Transaction {
    const { clock } = this.store;
    return new Transaction(this.store, purpose, clock.hold(), () => clock.release());
  }

  /** Repeats `step`, in a maintenance transaction each time, until it returns true. Other stores run in between. */
  async maintainInSlices(step: (session: Session) => boolean): Promise<void> {
    for (let isDone = false; ; ) {
      this.begin('maintenance').run((session) => {
        isDone = step(session);
      });
      if (isDone) return;
      await this.store.betweenSlices();
    }
  }
}
