import { EbbError, invalidOperation } from '../base/errors.js';
import type { Session } from '../state/session.js';
import type { HashedKey } from '../storage/key-value.js';
import { REQUEST_SLICE_WORK } from '../store/transactions/operation-slice.js';
import type { Transaction } from '../store/transactions/transaction.js';
import { type CallContext, CallFailed, HandlerOperations } from './handler-operations.js';
import type { CallOperation, Report, Request } from './plan/messages.js';
import { comparePlaces, type Task } from './plan/task.js';
import type { KeyQueue } from './scheduling/key-queue.js';

/** Enough chains to keep the memory system busy with their entries, and few enough for the processor's cache. */
const PREFETCHED_CHAINS = 64;

/** The calls that the client has: sends them, takes their reports, and notes how they end. */
export class CallsInFlight {
  /** The open transaction's tasks that have outputs. */
  private emitted: Task[] = [];
  outputs = 0;
  /** How many calls those came from. */
  emittingCalls = 0;
  /** Counts the calls that have ended. */
  endedCount = 0;
  /** Each call's queue, from the call `firstId` on, while its report is the one that its chain sends next. */
  private chains: (KeyQueue | undefined)[] = [];
  private firstId = 1;
  private readonly operations: HandlerOperations;
  private readonly startedAtMs: number;

  constructor(private readonly context: CallContext) {
    this.operations = new HandlerOperations(context);
    this.startedAtMs = context.store.context.clock.monotonicMs();
  }

  /** The earliest call that is under way. */
  get oldest(): Task | undefined {
    return this.chains.find(Boolean)?.running;
  }

  /** Starts a transaction's counts. No call is under way then. */
  begin(): void {
    this.firstId += this.chains.length;
    this.chains = [];
    this.endedCount = this.outputs = this.emittingCalls = 0;
  }

  /** Returns the tasks that have outputs, in their sequential order, and forgets them. */
  takeEmitted(): Task[] {
    const { emitted } = this;
    this.emitted = [];
    this.emittingCalls = emitted.length;
    return emitted.sort(comparePlaces);
  }

  /** Sends a chain for each key that can run. */
  async dispatch(transaction: Transaction): Promise<void> {
    const { store, client, carried, pause } = this.context;
    const areFaulting = store.context.writeBuffers.pageFaults.areHappening;
    const nowMs = this.ageMs();
    for (let isDone = false; !isDone; ) {
      const keys: HashedKey[] = [];
      const queues = this.takeBatch(transaction.session, keys);
      isDone = queues.length < PREFETCHED_CHAINS;
      if (areFaulting && keys.length > 0) await pause(store.engine.fetchPages(keys));
      transaction.prefetch(keys);
      // An index, since a `for...of` with an `await` in it allocates an object for each step.
      for (let index = 0; index < queues.length; index++) {
        const queue = queues[index] as KeyQueue;
        if (client.isBehind) await pause();
        const first = queue.running as Task;
        this.startChain(queue, first, carried.send(transaction, queue, first, client), nowMs);
        client.chain(first, queue.chainLength, queue.carried);
      }
    }
  }

  /** Runs the request's reports. */
  async receive(transaction: Transaction | undefined, request: Request): Promise<void> {
    const { client, pause } = this.context;
    const nowMs = this.ageMs();
    let workLimit = (transaction?.session.work ?? 0) + REQUEST_SLICE_WORK;
    for (let reports = request.nextReports(); reports.length > 0; reports = request.nextReports()) {
      transaction?.prefetch(this.keysReadBy(reports));
      // These loops use indexes, since a `for...of` with an `await` in it allocates an object for each step.
      for (let reportAt = 0; reportAt < reports.length; reportAt++) {
        const report = reports[reportAt] as Report;
        const queue = this.chains[report.call - this.firstId];
        if (!queue || !transaction)
          throw invalidOperation(`Call ${report.call} is not the next of any chain.`);
        const { session } = transaction;
        const task = queue.running as Task;
        for (let index = 0; index < report.operations.length; index++) {
          const operation = report.operations[index] as CallOperation;
          let result = this.operations.apply(transaction, queue, operation, true);
          for (; !result; result = this.operations.apply(transaction, queue, operation, false)) await pause();
          if (report.wantsResults) client.result(result);
          if (session.work < workLimit && !client.isBehind) continue;
          this.operations.checkSize(transaction, task, this.endedCount + 1);
          await pause();
          workLimit = session.work + REQUEST_SLICE_WORK;
        }
        this.operations.checkSize(transaction, task, this.endedCount + 1);
        if (!report.isRunning) this.end(queue, task, report, nowMs);
      }
    }
  }

  /** Returns the storage keys that these reports will read first. A chain's later calls mostly repeat those of its first. */
  private keysReadBy(reports: readonly Report[]): HashedKey[] {
    const keys: HashedKey[] = [];
    for (const { call, operations } of reports) {
      const queue = this.chains[call - this.firstId];
      if (!queue) continue;
      for (const operation of operations) {
        const key = this.operations.keyReadBy(queue, operation);
        if (key) keys.push(key);
      }
    }
    return keys;
  }

  /** Takes a few of the queues that can run, and adds the storage keys of the entries that they carry to `keys`. */
  private takeBatch(session: Session, keys: HashedKey[]): KeyQueue[] {
    const { scheduler, carried } = this.context;
    const queues: KeyQueue[] = [];
    while (queues.length < PREFETCHED_CHAINS) {
      const queue = scheduler.takeReady(session);
      if (!queue) break;
      carried.choose(queue, this.checkHandled(queue.running as Task));
      for (const key of queue.cellKeys) keys.push(key);
      queues.push(queue);
    }
    return queues;
  }

  private ageMs(): number {
    return Math.floor(this.context.store.context.clock.monotonicMs() - this.startedAtMs);
  }

  private checkHandled(task: Task): Task {
    const { event } = task;
    const { handlesTimers, handlesExpiries, handlesWindows } = this.context.job;
    if (!event || (event.timer ? handlesTimers : event.window ? handlesWindows : handlesExpiries))
      return task;
    const handler = event.timer ? 'onTimer' : event.window ? 'onWindow' : 'onExpiry';
    throw new CallFailed(
      task,
      invalidOperation(`The store holds this event, and the job has no ${handler}.`),
    );
  }

  private startChain(queue: KeyQueue, first: Task, length: number, nowMs: number): void {
    queue.chainLength = length;
    queue.endedCalls = queue.handlerUs = 0;
    queue.sentAtMs = nowMs;
    for (let index = 0, task = first; index < length; index++, task = task.next as Task) {
      task.callId = this.firstId + this.chains.length;
      this.chains.push(index === 0 ? queue : undefined);
    }
  }

  private end(queue: KeyQueue, task: Task, report: Report, nowMs: number): void {
    const { job, client, scheduler, late, recovery, statistics } = this.context;
    const { fault, outputs, message } = report;
    const { next } = task;
    this.chains[task.callId - this.firstId] = undefined;
    this.endedCount++;
    queue.endedCalls++;
    queue.handlerUs += report.elapsedUs;
    if (fault) {
      if (fault === 'thrown' || !task.input || task.rejection) throw new CallFailed(task, undefined);
      if (task.hasWritten)
        throw this.operations.reject(task, fault, new EbbError('INVALID_OPERATION', message));
      task.rejection = { reason: fault, message };
      task.lateness = undefined;
    } else {
      const origin = task.origin ?? task;
      task.firstOutput = origin.outputs;
      origin.outputs += outputs;
      this.outputs += outputs;
      if (outputs > 0) this.emitted.push(task);
      statistics.noteCall(task, report.elapsedUs);
      const sequel = late.sequelTo(task);
      if ((task.isKept || task.hasOwnTimes) && task.input && !task.payload && !sequel)
        client.release(task.recordNumber);
      scheduler.finish(queue, task, sequel);
    }
    if (next && queue.endedCalls < queue.chainLength && !fault && !report.handsBack) {
      if (!queue.isClearUpTo(next))
        throw invalidOperation(
          `Call ${task.callId} made an event that is due before the next. It must hand back.`,
        );
      queue.running = next;
      this.chains[next.callId - this.firstId] = queue;
      return;
    }
    recovery.throttle.noteChain(queue, nowMs, job.concurrency);
    scheduler.release(queue);
  }
}
