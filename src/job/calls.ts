import { EbbError, invalidOperation, toEbbError } from '../base/errors.js';
import { EMPTY_SLICE } from '../base/slices/slice.js';
import type { Result } from '../state/operations/operation.js';
import type { HashedKey } from '../storage/key-value.js';
import type { Store } from '../store/store.js';
import { isRead, isStateAction } from '../store/transactions/check-operation.js';
import { REQUEST_SLICE_WORK } from '../store/transactions/operation-slice.js';
import type { Transaction } from '../store/transactions/transaction.js';
import type { Job } from './plan/job.js';
import type { CallOperation, Client, Report, Request } from './plan/messages.js';
import { comparePlaces, NO_STATES, Rank, type Rejection, type Task } from './plan/task.js';
import type { CarriedState } from './scheduling/carried-state.js';
import type { KeyQueue } from './scheduling/key-queue.js';
import type { Recovery } from './scheduling/recovery.js';
import type { Scheduler } from './scheduling/scheduler.js';
import type { JobStatistics } from './statistics.js';

/** Enough chains to keep the memory system busy with their entries, and few enough for the processor's cache. */
const PREFETCHED_CHAINS = 64;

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
  readonly recovery: Recovery;
  readonly statistics: JobStatistics;
}

/** The calls that the client has: sends them, runs their operations, and notes how they end. */
export class CallsInFlight {
  /** The open transaction's tasks that have outputs. */
  private emitted: Task[] = [];
  outputs = 0;
  /** Counts the calls that have ended. */
  endedCount = 0;
  private nextCallId = 1;
  /** Each chain's queue, by the id of the call whose report comes next. */
  private readonly chains = new Map<number, KeyQueue>();
  /** Whether each state that is not keyed is in event time. */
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

  /** The call that has been under way for longest. */
  get oldest(): Task | undefined {
    const [queue] = this.chains.values();
    return queue?.running;
  }

  /** Returns the tasks that have outputs, in their sequential order, and forgets them. */
  takeEmitted(): Task[] {
    const { emitted } = this;
    this.emitted = [];
    this.outputs = 0;
    return emitted.sort(comparePlaces);
  }

  /** Sends a chain for each key that can run. */
  async dispatch({ session }: Transaction): Promise<void> {
    const { store, client, scheduler, carried } = this.context;
    const nowMs = store.context.clock.monotonicMs();
    for (let isDone = false; !isDone; ) {
      const queues: KeyQueue[] = [];
      const keys: HashedKey[] = [];
      while (queues.length < PREFETCHED_CHAINS && !isDone) {
        const queue = scheduler.takeReady(session);
        isDone = !queue;
        if (!queue) break;
        carried.choose(this.checkHandled(queue.running as Task), keys);
        queues.push(queue);
      }
      if (store.context.writeBuffers.pageFaults.areHappening) await store.engine.fetchPages(keys);
      if (keys.length > 1) store.engine.prefetch(keys);
      for (const queue of queues) {
        if (client.isBehind) await client.room();
        const first = queue.running as Task;
        const results: Result[] = [];
        this.startChain(queue, first, carried.load(session, queue, first, results), nowMs);
        client.chain(first, queue.chainLength, results);
      }
    }
  }

  /** Runs the request's reports. `pause` lets other work run, and throws if the run is over by then. */
  async receive(
    transaction: Transaction | undefined,
    request: Request,
    pause: () => Promise<void>,
  ): Promise<void> {
    const { store, client } = this.context;
    const nowMs = store.context.clock.monotonicMs();
    let workLimit = (transaction?.session.work ?? 0) + REQUEST_SLICE_WORK;
    for (let report = request.nextReport(); report; report = request.nextReport()) {
      const queue = this.chains.get(report.call);
      if (!queue || !transaction) throw invalidOperation(`Call ${report.call} is not the next of any chain.`);
      const { session } = transaction;
      const task = queue.running as Task;
      for (let operation = report.nextOperation(); operation; operation = report.nextOperation()) {
        let result = this.apply(transaction, queue, operation, true);
        for (; !result; result = this.apply(transaction, queue, operation, false)) await pause();
        if (report.wantsResults) client.result(result);
        if (session.work < workLimit && !client.isBehind) continue;
        this.checkSize(transaction, task);
        await pause();
        workLimit = session.work + REQUEST_SLICE_WORK;
      }
      this.checkSize(transaction, task);
      if (!report.isRunning) this.end(queue, task, report, nowMs);
    }
  }

  private checkHandled(task: Task): Task {
    const { event } = task;
    const { handlesTimers, handlesExpiries } = this.context.job;
    if (!event || (event.timer ? handlesTimers : handlesExpiries)) return task;
    const handler = event.timer ? 'onTimer' : 'onExpiry';
    throw new CallFailed(
      task,
      invalidOperation(`The store holds this event, and the job has no ${handler}.`),
    );
  }

  private startChain(queue: KeyQueue, first: Task, length: number, nowMs: number): void {
    queue.chainLength = length;
    queue.endedCalls = queue.handlerMs = 0;
    queue.sentAtMs = nowMs;
    this.chains.set(this.nextCallId, queue);
    for (let index = 0, task = first; index < length; index++, task = task.next as Task) {
      task.callId = this.nextCallId++;
      task.carried = first.carried;
      task.cellKeys = first.cellKeys;
    }
  }

  private apply(
    transaction: Transaction,
    queue: KeyQueue,
    operation: CallOperation,
    isNew: boolean,
  ): Result | undefined {
    const task = queue.running as Task;
    const { action } = operation;
    try {
      if (isNew) this.bind(task, operation);
      transaction.session.eventClockMs = task.clockMs;
      const { writeCount } = transaction.session.kv;
      const result = transaction.apply(operation);
      task.hasWritten ||= transaction.session.kv.writeCount !== writeCount;
      if (action.type === 'setTimer' && action.timer.timeDomain === 'event')
        this.context.scheduler.timerSet(queue, task, action.timer.timeMs, operation.namespace);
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

  /** Gives the operation the task's key and time, or throws if the task's handler may not do this. */
  private bind(task: Task, operation: CallOperation): void {
    const { job, carried } = this.context;
    const { action } = operation;
    const { type } = action;
    if (type === 'malformed') return;
    if (task.rejection)
      throw invalidOperation('The handler of a rejected record has no state and no timers.');
    operation.eventTimeMs ??= task.timeMs;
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
      const index = task.carried.findIndex(({ name }) => name === operation.state);
      if (index < 0 && type === 'get') carried.noteRead(task, operation.state);
      if (index < 0) return;
      operation.cellKey = task.cellKeys[index];
      operation.cellKeyStateId = task.carried[index]?.id;
    } else if (type === 'setTimer' && !job.handlesTimers) {
      throw invalidOperation('The job sets a timer, so it needs onTimer.');
    } else if (type !== 'setTimer' && type !== 'deleteTimer' && type !== 'eraseKey') {
      throw invalidOperation(`A handler cannot use ${type}.`);
    }
  }

  /** An overflow may be the whole transaction's doing, so the task gets one to itself before it is blamed. */
  private checkSize(transaction: Transaction, task: Task): void {
    const { scheduler, recovery } = this.context;
    try {
      transaction.checkSize();
    } catch (thrown) {
      const error = toEbbError(thrown);
      recovery.throttle.noteSize(transaction.session.kv.sizeBytes, this.endedCount + 1);
      if (error.reason !== 'TOO_LARGE') throw error;
      if (scheduler.isIsolated) throw this.reject(task, 'oversized', error);
      if (task.rank !== Rank.record)
        recovery.stretch = { limitMs: task.atMs - 1, strideMs: 0, endMs: task.atMs };
      throw recovery.replay(task, 'alone', 'The calls under way wrote too much together.');
    }
  }

  /** Returns the error that undoes the task's writes. Only a record can be rejected, so an event ends the run. */
  private reject(task: Task, reason: Rejection['reason'], error: EbbError): Error {
    if (!task.input) return new CallFailed(task, error);
    return this.context.recovery.replay(task, { reason, message: error.message }, 'A record is rejected.');
  }

  private end(queue: KeyQueue, task: Task, report: Report, nowMs: number): void {
    const { job, scheduler, recovery, statistics } = this.context;
    const { fault, outputs, message } = report;
    const { next } = task;
    this.chains.delete(task.callId);
    this.endedCount++;
    queue.endedCalls++;
    queue.handlerMs += report.elapsedMs;
    if (fault) {
      if (fault === 'thrown' || !task.input || task.rejection) throw new CallFailed(task, undefined);
      if (task.hasWritten) throw this.reject(task, fault, new EbbError('INVALID_OPERATION', message));
      task.rejection = { reason: fault, message };
      task.carried = NO_STATES;
    } else {
      const origin = task.origin ?? task;
      task.firstOutput = origin.outputs;
      origin.outputs += outputs;
      this.outputs += outputs;
      if (outputs > 0) this.emitted.push(task);
      statistics.noteCall(task, report.elapsedMs);
      scheduler.finish(queue, task);
    }
    if (next && queue.endedCalls < queue.chainLength && !fault && !report.handsBack) {
      if (!queue.isClearUpTo(next))
        throw invalidOperation(
          `Call ${task.callId} made an event that is due before the next. It must hand back.`,
        );
      queue.running = next;
      this.chains.set(next.callId, queue);
      return;
    }
    recovery.throttle.noteChain(queue, nowMs, job.concurrency);
    scheduler.release(queue);
  }
}
