// An owner has one open transaction on the server. This keeps callers that share the owner from mixing their work in it.
import { AsyncLocalStorage } from 'node:async_hooks';
import { EbbError, ignore } from '../errors.js';
import { LateWrites } from '../state/late-writes.js';
import type { OwnStream } from '../transport/own-stream.js';
import { Action, type Runner, type Step } from '../wire/step.js';

/** One call of `transaction`, as seen from the code that it runs. */
interface Scope {
  readonly transactions: Transactions;
  /** Running transactions of other owners. */
  readonly outer: readonly Scope[];
  isOver: boolean;
}

/** One for all owners, because before Node 24 each instance slows every promise. */
const scopes = new AsyncLocalStorage<Scope>();

export class Transactions implements Runner {
  readonly isAtomic = true;
  lateWrites = new LateWrites(true);
  private hasOpenWrites = false;
  /** Resolves when the running transaction and all that wait have ended. Undefined if there are none. */
  private queue: Promise<void> | undefined;

  constructor(private readonly stream: OwnStream) {}

  run<T>(step: Step<T>): Promise<T> {
    const conflict = this.conflict();
    if (conflict) return Promise.reject(conflict);
    // The clock moves at once, whatever becomes of the transaction.
    this.hasOpenWrites ||= step.isWrite && step.action !== Action.setClock;
    return this.stream.run(step);
  }

  exclusive<T>(name: string, task: () => Promise<T>): Promise<T> {
    const conflict = this.conflict();
    return conflict ? Promise.reject(conflict) : this.stream.exclusive(name, task);
  }

  commit(): Promise<void> {
    const conflict = this.conflict();
    return conflict ? Promise.reject(conflict) : this.sendCommit();
  }

  rollback(): Promise<void> {
    const conflict = this.conflict();
    if (conflict) return Promise.reject(conflict);
    // It is sent only once the tasks are done, and would undo whatever was started meanwhile.
    return this.stream.hasTasks && !this.queue ? this.inTurn(() => this.sendRollback()) : this.sendRollback();
  }

  transaction<T>(work: () => T | Promise<T>): Promise<T> {
    if (this.scope()?.isOver === false) {
      return Promise.reject(
        conflicting('Transactions do not nest. Do this work in the one that is running.'),
      );
    }
    return this.inTurn(() => this.transact(work));
  }

  private async transact<T>(work: () => T | Promise<T>): Promise<T> {
    if (this.hasOpenWrites || this.stream.hasTasks) {
      throw conflicting(
        'The owner has writes from outside a transaction. Commit them or roll them back first.',
      );
    }
    const around = scopes.getStore();
    const outer = around ? [around, ...around.outer].filter(({ isOver }) => !isOver) : [];
    const scope: Scope = { transactions: this, outer, isOver: false };
    try {
      const result = await scopes.run(scope, work);
      scope.isOver = true;
      await this.sendCommit();
      return result;
    } catch (thrown) {
      scope.isOver = true;
      await this.sendRollback().catch(ignore);
      throw thrown;
    }
  }

  private async inTurn<T>(task: () => Promise<T>): Promise<T> {
    const before = this.queue;
    let leave = ignore;
    const turn = new Promise<void>((resolve) => {
      leave = resolve;
    });
    this.queue = turn;
    try {
      if (before) await before;
      return await task();
    } finally {
      if (this.queue === turn) this.queue = undefined;
      leave();
    }
  }

  private async sendCommit(): Promise<void> {
    const { lateWrites } = this;
    this.startAnew();
    await this.stream.commit();
    LateWrites.report([lateWrites]);
  }

  private sendRollback(): Promise<void> {
    this.startAnew();
    return this.stream.rollback();
  }

  private startAnew(): void {
    this.hasOpenWrites = false;
    this.lateWrites = new LateWrites(true);
  }

  /** The transaction of this owner that started the calling code. */
  private scope(): Scope | undefined {
    const scope = scopes.getStore();
    return scope?.transactions === this ? scope : scope?.outer.find((each) => each.transactions === this);
  }

  private conflict(): EbbError | undefined {
    const scope = this.scope();
    if (scope?.isOver) {
      return conflicting('The transaction that started this call has ended. Await all that it starts.');
    }
    if (scope || !this.queue) return undefined;
    return conflicting(
      'A transaction or a rollback is running on this owner, and this call is not part of it. ' +
        'Make the call in owner.transaction(), which waits for its turn.',
    );
  }
}

function conflicting(message: string): EbbError {
  return new EbbError('FAILED_PRECONDITION', 'TRANSACTION_CONFLICT', message);
}
