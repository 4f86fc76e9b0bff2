import { type EbbError, invalidOperation, toEbbError } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';
import { EMPTY_SLICE } from '../base/slices/slice.js';
import { type Action, DONE, type Result } from '../state/operations/operation.js';
import type { Session } from '../state/session.js';
import type { HashedKey } from '../storage/key-value.js';
import type { Store } from '../store/store.js';
import { checkRoom } from '../store/transactions/apply.js';
import { checkStoreOperation, isRead, isStateAction } from '../store/transactions/check-operation.js';
import { cellKeyFor, timerKeyFor } from '../store/transactions/read-ahead.js';
import type { Transaction } from '../store/transactions/transaction.js';
import type { LateRecords } from './events/late-records.js';
import type { Job } from './plan/job.js';
import type { CallOperation, Client } from './plan/messages.js';
import { Rank, type Rejection, type Task } from './plan/task.js';
import type { CarriedState } from './scheduling/carried-state.js';
import type { KeyQueue } from './scheduling/key-queue.js';
import type { Recovery } from './scheduling/recovery.js';
import type { Scheduler } from './scheduling/scheduler.js';
import type { JobStatistics } from './statistics.js';

/** Errors that are no fault of the call that met them. */
const SETBACKS = [
  'DISK_FULL',
  'LIMIT_REACHED',
  'STORAGE_FAILED',
  'CORRUPT_STORE',
  'FENCED',
  'SHUTTING_DOWN',
  'INTERNAL',
];

type TimerAction = Extract<Action, { type: 'setTimer' | 'deleteTimer' }>;

/** Ends a run. The client is told which call failed. */
export class CallFailed extends Error {
  constructor(
    readonly task: Task,
    /** Undefined if the client reported the fault itself. */
    readonly error: EbbError | undefined,
  ) {
    super('A call failed');
  }
}

export interface CallContext {
  readonly store: Store;
  readonly job: Job;
  readonly client: Client;
  readonly scheduler: Scheduler;
  readonly carried: CarriedState;
  readonly late: LateRecords;
  readonly recovery: Recovery;
  readonly statistics: JobStatistics;
  /** Lets other work run, until `work` has settled. Throws if the run has ended, and its transaction with it. */
  pause(work?: Promise<unknown>): Promise<void>;
}

/** Applies a handler's operations as of its task, and decides whom to blame when one fails. */
export class HandlerOperations {
  /** The states that are not keyed, and whether a keyed handler's reads of each become peeks. */
  private readonly sharedStates: ReadonlyMap<string, boolean>;

  constructor(private readonly context: CallContext) {
    const shared = context.job.states.filter(({ scope }) => scope !== 'keyed');
    // Keys run at different event times, so their reads must not remove what another key has yet to see.
    this.sharedStates = new Map(
      shared.map(({ name, timeDomain, ttl }) => [
        name,
        timeDomain === 'event' && ttl?.updateType !== 'on-read-and-write',
      ]),
    );
  }

  /** Returns undefined if the operation needs more slices. Then call it again, with `isNew` unset. */
  apply(
    transaction: Transaction,
    queue: KeyQueue,
    operation: CallOperation,
    isNew: boolean,
  ): Result | undefined {
    const task = queue.running as Task;
    const { action } = operation;
    const { session } = transaction;
    try {
      if (isNew) this.bind(queue, task, operation);
      session.eventClockMs = task.moment.clockMs;
      session.hasWaited = task.payload !== undefined;
      const { writeCount } = session.kv;
      if (action.type === 'eraseKey') this.context.scheduler.timers.storeHeld(session, queue);
      const isEventTimer = isEventTimerAction(action);
      const result = isEventTimer
        ? this.applyToTimer(session, queue, operation, action)
        : transaction.apply(operation);
      if (result && this.isWindowWrite(operation)) {
        this.context.late.noteWrite(task, operation.state, result.type !== 'late');
        this.context.scheduler.noteRefired(session, task);
      }
      task.hasWritten ||=
        isEventTimer || action.type === 'deleteTimer' || session.kv.writeCount !== writeCount;
      return result;
    } catch (thrown) {
      const error = toEbbError(thrown);
      if (SETBACKS.includes(error.reason)) throw error;
      const isNotFinite = action.type === 'add' && !Number.isFinite(Number(action.term));
      const isUnstorable = isNotFinite || error.reason === 'NUMBER_OVERFLOW';
      if (error.reason !== 'TOO_LARGE' && !isUnstorable) throw new CallFailed(task, error);
      throw this.reject(task, isUnstorable ? 'unstorable' : 'oversized', error);
    }
  }

  /**
   * Gives the operation its task's key, and returns the storage key to prefetch for it, unless its chain carried that
   * entry. The operation need not have been validated.
   */
  keyReadBy(queue: KeyQueue, operation: CallOperation): HashedKey | undefined {
    const { action, namespace } = operation;
    if (namespace.length > LIMITS.keyBytes) return undefined;
    operation.key = (queue.running as Task).keyBytes;
    if (action.type === 'deleteTimer')
      return this.context.scheduler.timers.mayBeStored(action.timer)
        ? timerKeyFor(operation, action.timer)
        : undefined;
    if (namespace.length === 0 && carriedIndex(queue, operation) >= 0) return undefined;
    const state = this.context.store.metadata.states.get(operation.state);
    return state?.scope === 'keyed' ? cellKeyFor(state, operation) : undefined;
  }

  /** An overflow may be the whole transaction's doing, so the task gets one to itself before it is blamed. */
  checkSize(transaction: Transaction, task: Task, calls: number): void {
    const { scheduler, recovery } = this.context;
    try {
      transaction.checkSize();
    } catch (thrown) {
      const error = toEbbError(thrown);
      recovery.throttle.noteSize(transaction.session.kv.sizeBytes, calls);
      if (error.reason !== 'TOO_LARGE') throw error;
      if (scheduler.isIsolated) throw this.reject(task, 'oversized', error);
      if (task.rank !== Rank.record)
        recovery.stretch = { limitMs: task.atMs - 1, strideMs: 0, endMs: task.atMs };
      throw recovery.replay(task, 'alone', 'The calls under way wrote too much together.');
    }
  }

  /** Returns the error that undoes the task's writes. Only a record can be rejected, so an event ends the run. */
  reject(task: Task, reason: Rejection['reason'], error: EbbError): Error {
    if (!task.input) return new CallFailed(task, error);
    return this.context.recovery.replay(task, { reason, message: error.message }, 'A record is rejected.');
  }

  private isWindowWrite({ state, action }: CallOperation): boolean {
    const adds = action.type === 'add' || (action.type === 'append' && action.values.length > 0);
    return adds && this.context.late.windows.has(state);
  }

  private applyToTimer(
    session: Session,
    queue: KeyQueue,
    operation: CallOperation,
    action: TimerAction,
  ): Result {
    const { store, scheduler } = this.context;
    checkStoreOperation(store.context, operation, action);
    if (action.type === 'deleteTimer') scheduler.timers.delete(session, queue, operation, action.timer);
    else {
      checkRoom(store, session, 0);
      scheduler.setTimer(session, queue, operation, action.timer);
    }
    return DONE;
  }

  /** Gives the operation the task's key and time, or throws if the task's handler may not do this. */
  private bind(queue: KeyQueue, task: Task, operation: CallOperation): void {
    const { job, carried, late } = this.context;
    const { action } = operation;
    const { type } = action;
    if (type === 'malformed') return;
    if (task.rejection)
      throw invalidOperation('The handler of a rejected record has no state and no timers.');
    task.hasOwnTimes ||= operation.eventTimeMs !== undefined || operation.ttlMs !== undefined;
    operation.eventTimeMs ??= task.timeMs;
    if (!task.input && this.isWindowWrite(operation))
      late.checkWriteByEvent(task, operation.state, operation.eventTimeMs);
    operation.key = task.keyBytes;
    const isPeeked = this.sharedStates.size > 0 ? this.sharedStates.get(operation.state) : undefined;
    if (isPeeked !== undefined) {
      operation.key = EMPTY_SLICE;
      if (task.input?.isBroadcast) return;
      // Keys run concurrently, so their writes would land in an order that a replay does not repeat.
      if (!isRead(action))
        throw invalidOperation('Only the handler of a broadcast input can write to state that is not keyed.');
      operation.peek ||= isPeeked;
    } else if (task.input?.isBroadcast) {
      throw invalidOperation('This handler has no key, and so no keyed state and no timers.');
    } else if (isStateAction(action)) {
      if (operation.namespace.length > 0) return;
      const index = carriedIndex(queue, operation);
      if (index < 0 && type === 'get') carried.noteRead(task, operation.state);
      if (index < 0) return;
      operation.cellKey = queue.cellKeys[index];
      operation.cellKeyStateId = queue.carried[index]?.state.id;
    } else if (type === 'setTimer' && !job.handlesTimers) {
      throw invalidOperation('The job sets a timer, so it needs onTimer.');
    } else if (type !== 'setTimer' && type !== 'deleteTimer' && type !== 'eraseKey') {
      throw invalidOperation(`A handler cannot use ${type}.`);
    }
  }
}

function carriedIndex({ carried }: KeyQueue, operation: CallOperation): number {
  return carried.findIndex(({ state }) => state.name === operation.state);
}

function isEventTimerAction(action: Action): action is TimerAction & { timer: { timeDomain: 'event' } } {
  return (action.type === 'setTimer' || action.type === 'deleteTimer') && action.timer.timeDomain === 'event';
}
