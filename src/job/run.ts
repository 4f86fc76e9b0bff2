// The worker runtime. A job's state and outputs are those of the sequential run, which handles one record or event at a
// time: before each record, the events that are due at its watermark, in time order.
// `plan/` says what a job and a task are. `events/` finds what is due, and `scheduling/` admits it, with the records, to
// one queue for each key. calls.ts sends each key's next tasks to the client, and handler-operations.ts applies what they did. This
// file groups all that into transactions. To commit, it stops admitting, waits for the queues to empty, has the client
// deliver the outputs, and stores the state together with what progress-writer.ts adds.
import type { Cancel } from '../base/clock.js';
import { Deferred } from '../base/concurrency/deferred.js';
import { nextLoopTurn } from '../base/concurrency/pacer.js';
import { Semaphore } from '../base/concurrency/semaphore.js';
import { invalidOperation } from '../base/errors.js';
import { EMPTY_SLICE } from '../base/slices/slice.js';
import type { Position } from '../state/operations/operation.js';
import { listPositions } from '../state/positions.js';
import type { Session } from '../state/session.js';
import type { Owner } from '../store/ownership/owner.js';
import type { Store } from '../store/store.js';
import { checkEventTime } from '../store/transactions/check-operation.js';
import { REQUEST_SLICE_WORK } from '../store/transactions/operation-slice.js';
import type { Transaction } from '../store/transactions/transaction.js';
import type { WriteLock } from '../store/transactions/write-lock.js';
import { CallsInFlight } from './calls.js';
import { lastEventMs } from './events/agenda.js';
import { EventTime } from './events/event-time.js';
import { LateRecords } from './events/late-records.js';
import { mayHaveRound, ProcessingRounds } from './events/processing-rounds.js';
import { WaitingRecords } from './events/waiting-records.js';
import { CallFailed } from './handler-operations.js';
import type { Job } from './plan/job.js';
import type { Client, Request, Step } from './plan/messages.js';
import { loadProgress } from './plan/saved-progress.js';
import { WAITING_STATE } from './plan/waiting-state.js';
import { ProgressWriter } from './progress-writer.js';
import { Publishing, type Secure } from './publishing.js';
import { CarriedState } from './scheduling/carried-state.js';
import { Inputs } from './scheduling/inputs.js';
import { Recovery } from './scheduling/recovery.js';
import { Scheduler, type Sources } from './scheduling/scheduler.js';
import { COMMIT_BYTES } from './scheduling/throttle.js';
import { JobStatistics } from './statistics.js';
import { Watchdog } from './watchdog.js';

/** The longest delay that a timer of Node's takes. */
const MAX_DELAY_MS = 2 ** 31 - 1;

export interface Start {
  readonly isResumed: boolean;
  /** The last marker that the sink has, if the job has an outbox. */
  readonly marker: string;
  readonly secure: Secure;
}

/** One claim's run of a job. After a failure it is thrown away. */
export class JobRun {
  private readonly ending = new Deferred();
  /** Resolves once the last commit is on disk, or the client has been told of a failed call. Rejects on other failures. */
  readonly ended = this.ending.promise;
  private isOver = false;
  private readonly store: Store;
  private readonly sources: Sources;
  private readonly recovery: Recovery;
  private readonly scheduler: Scheduler;
  private readonly calls: CallsInFlight;
  private readonly progress: ProgressWriter;
  private readonly publishing: Publishing | undefined;
  private readonly watchdog: Watchdog;
  private readonly statistics: JobStatistics;
  /** Requests and timers take turns. */
  private readonly mutex = new Semaphore();

  private lock: WriteLock | undefined;
  private transaction: Transaction | undefined;
  private cancelCommitTimer: Cancel | undefined;
  /** The positions of the commit that waits for the client's sinks. */
  private delivering: Position[] | undefined;
  private lastCommit = Promise.resolve();
  /** A transaction is due, if only to look for events. */
  private mustLook = true;
  /** The last transaction had no room for records, so the next one leaves events in processing time for later. */
  private recordsGoFirst = false;
  private hasMovedTime = false;
  private step: Step | 'settling' | undefined;
  private phase: 'running' | 'drained' | 'last round' | 'stopping' = 'running';

  constructor(
    private readonly owner: Owner,
    private readonly job: Job,
    private readonly client: Client,
    { isResumed, marker, secure }: Start,
  ) {
    const { store } = owner;
    const session = store.latest();
    const saved = loadProgress(session);
    this.store = store;
    this.sources = {
      inputs: new Inputs(job, listPositions(session.kv), store.context.futureMs),
      rounds: new ProcessingRounds(saved, client.encodeEntry),
      time: new EventTime(job, saved, session.metadata.progress),
      late: new LateRecords(job),
      waiting: new WaitingRecords(store, job, client),
    };
    const { late } = this.sources;
    const recovery = Recovery.of(store, isResumed);
    const scheduler = new Scheduler(session, job, this.sources, recovery, client.encodeEntry);
    const statistics = JobStatistics.of(store);
    const carried = new CarriedState(job, session, [...late.windows.values()]);
    this.calls = new CallsInFlight({
      store,
      job,
      client,
      scheduler,
      carried,
      late,
      recovery,
      statistics,
      pause: this.pause,
    });
    this.watchdog = new Watchdog(job, store.context.clock, this.calls, scheduler, recovery);
    this.recovery = recovery;
    this.scheduler = scheduler;
    this.statistics = statistics;
    for (const { name } of job.inputs) statistics.ofInput(name);
    statistics.isRunning = true;
    if (saved.length === 1 && saved[0]?.followUps) scheduler.resume(saved[0].followUps);
    this.progress = new ProgressWriter(job, this.sources, scheduler, saved);
    const inTurn = this.inTurn.bind(this);
    this.publishing = job.hasOutbox
      ? new Publishing(
          { store, client, calls: this.calls, throttle: recovery.throttle, secure, inTurn },
          marker,
        )
      : undefined;

    void owner.ended.then(this.end);
    void this.inTurn(async () => {
      const { session } = await this.begin();
      for (const _page of scheduler.agenda.loadQueued(session)) await this.pause();
    });
    this.watchdog.start(() => this.inTurn(() => this.tick()));
  }

  receive(request: Request): Promise<void> {
    return this.inTurn(async () => {
      const { inputs } = this.sources;
      for (const records of request.records) {
        inputs.add(records, this.store.context.clock.wallMs());
        this.statistics.ofInput(this.job.inputs[records.input]?.name ?? '').skipped += records.skipped.size;
      }
      await this.calls.receive(this.transaction, request);
      for (const batch of request.outbox) this.outbox().add(this.delivery().transaction.session, batch);
      if (request.isPublished) this.outbox().notePublished();
      if (request.isDelivered) this.commit();
      if (request.isProbed) inputs.endProbe(this.watchdog.endProbe());
      if (request.step && (!this.job.isManual || this.step))
        throw invalidOperation('Only a manual job takes steps, and one at a time.');
      this.step ??= request.step;
      if (request.isStop) this.phase = 'stopping';
    });
  }

  /** Rolls back, and ends the run with the error. Later calls do nothing. */
  readonly end = (error?: unknown): void => {
    if (this.isOver) return;
    this.isOver = true;
    this.statistics.isRunning = false;
    this.watchdog.stop();
    this.publishing?.end();
    this.release();
    // The client hears of the last commit first.
    void Promise.allSettled([this.lastCommit]).then(() => {
      if (error instanceof CallFailed) this.client.failure(error.task, error.error);
      if (error && !(error instanceof CallFailed)) this.ending.reject(error);
      else this.ending.resolve();
    });
  };

  /** Does the work, and then all that it has made possible. */
  private inTurn(work: () => void | Promise<void>): Promise<void> {
    return this.mutex
      .run(async () => {
        if (this.isOver) return;
        await work();
        await this.advance();
        this.sources.inputs.pull(this.client);
        this.client.flush();
      })
      .catch(this.end);
  }

  /** Lets other work run. Throws if the run has ended meanwhile. */
  private readonly pause = async (work?: Promise<unknown>): Promise<void> => {
    if (!work) this.client.flush();
    await (work ?? nextLoopTurn());
    await this.client.room();
    this.checkOwned();
  };

  private checkOwned(): void {
    if (this.isOver || this.store.owner !== this.owner)
      throw this.owner.endedBy ?? invalidOperation('The run is over.');
  }

  private tick(): void {
    const { inputs } = this.sources;
    this.mustLook ||= !this.transaction && mayHaveRound(this.store.latest());
    inputs.releaseEnded();
    if (this.watchdog.mayProbe && inputs.startProbe()) this.watchdog.probe(this.client);
    this.watchdog.check(this.delivering !== undefined);
  }

  /** Goes on until it has to wait for the client or the clock. */
  private async advance(): Promise<void> {
    const { scheduler, calls, job, publishing } = this;
    while (!this.delivering && !this.isOver) {
      if (!this.transaction && !publishing?.needsTrim) {
        if (this.phase === 'stopping') return this.finish();
        if (!this.hasWork || publishing?.isFull) return;
      }
      const transaction = this.transaction ?? (await this.begin());
      const { session } = transaction;
      const count = Math.max(scheduler.records + scheduler.events, calls.outputs);
      if (count >= job.commitRecords || session.kv.sizeBytes >= COMMIT_BYTES || this.phase === 'stopping')
        scheduler.isClosing = true;
      if (publishing?.needsCommit) scheduler.isClosing = true;
      if (scheduler.isIsolated && !scheduler.hasWork) scheduler.isClosing = true;

      const workLimit = session.work + REQUEST_SLICE_WORK;
      const isExhausted = scheduler.admit(session, workLimit);
      await calls.dispatch(transaction);
      this.checkOwned();
      if (session.work >= workLimit) await this.pause();
      else if (!scheduler.isQuiet) return this.watchdog.checkOverrun();
      else if (scheduler.isClosing) await this.deliver(session);
      else if (isExhausted && !(await this.whenExhausted(transaction))) return;
    }
  }

  private get hasWork(): boolean {
    const { inputs, rounds } = this.sources;
    const isWaiting = inputs.peek() !== undefined || inputs.hasTurnedIdle || inputs.areEnded;
    return this.mustLook || rounds.hasMore || this.step !== undefined || this.scheduler.hasWork || isWaiting;
  }

  /** Whether the open transaction has nothing to commit. */
  private isEmpty({ kv }: Session): boolean {
    return this.scheduler.records + this.scheduler.events + kv.writeCount === 0 && !this.hasMovedTime;
  }

  /** Decides what comes next when all that can be admitted has finished. Returns false if it is to wait. */
  private async whenExhausted(transaction: Transaction): Promise<boolean> {
    const { session } = transaction;
    const { scheduler, step } = this;
    const { inputs, rounds } = this.sources;
    const isEmpty = this.isEmpty(session);
    if (inputs.hasTurnedIdle) this.applyIdleness();
    else if (step && step !== 'settling') this.applyStep(transaction, step);
    else if (inputs.areEnded && this.phase === 'running') this.drain(session);
    else if (inputs.areEnded && this.phase === 'drained') {
      this.phase = 'last round';
      scheduler.isClosing = true;
    } else if (rounds.hasMore || (step && !isEmpty)) scheduler.isClosing = true;
    else if (inputs.areEnded) this.phase = 'stopping';
    else {
      if (isEmpty) this.release();
      if (step) await this.answerStep();
      return false;
    }
    return true;
  }

  private applyIdleness(): void {
    const { inputs, time } = this.sources;
    time.setIdle(inputs.takeIdle());
    this.hasMovedTime = true;
  }

  private applyStep(transaction: Transaction, { watermarkMs, clockMs }: Step): void {
    if (watermarkMs !== undefined) this.moveWatermark(watermarkMs);
    if (clockMs !== undefined) {
      const action = { type: 'setClock', timeMs: clockMs } as const;
      transaction.apply({ state: '', key: EMPTY_SLICE, namespace: EMPTY_SLICE, peek: false, action });
    }
    this.hasMovedTime = true;
    this.step = 'settling';
  }

  private async answerStep(): Promise<void> {
    this.step = undefined;
    await this.lastCommit;
    this.client.stepped();
  }

  private drain(session: Session): void {
    const { drain } = this.job;
    const { time } = this.sources;
    const highestMs = Math.max(time.highestMs, time.watermarkMs);
    const presentMs = Math.max(this.store.context.clock.nowMs(), highestMs);
    // The records that wait may add events, which the last step must reach too.
    const hasWaiting = this.job.inputs.some(({ isOrdered }) => isOrdered) && time.watermarkMs < highestMs;
    this.phase = drain === 'all' && hasWaiting ? 'running' : 'drained';
    this.scheduler.timers.storeAll(session);
    this.hasMovedTime ||= drain !== undefined;
    if (typeof drain === 'number') this.moveWatermark(drain);
    else if (this.phase === 'running') time.advanceTo(highestMs);
    else if (drain)
      time.advanceTo(drain === 'all' ? Math.max(presentMs, lastEventMs(session, highestMs)) : presentMs);
  }

  private moveWatermark(timeMs: number): void {
    checkEventTime(this.store.context, 'The watermark', timeMs);
    this.sources.time.advanceTo(timeMs);
  }

  private async begin(): Promise<Transaction> {
    const { scheduler, store } = this;
    const { inputs, rounds, time } = this.sources;
    const lock = await store.lock();
    this.lock = lock;
    if (this.isOver) this.release();
    this.checkOwned();
    const transaction = lock.begin('write');
    const { session } = transaction;
    this.transaction = transaction;
    transaction.keepWhole();
    session.observer = scheduler;
    // Which of a key's later records have arrived is a matter of disorder, which an ordered input must not show.
    session.sparedState = WAITING_STATE.name;
    scheduler.begin(session);
    this.calls.begin();
    this.publishing?.begin(session);
    this.mustLook = false;
    // A commit between two events leaves the store's watermark behind.
    this.hasMovedTime = time.watermarkMs > (session.metadata.progress.watermarkMs ?? -Infinity);
    // Under a steady load, this is the only moment at which no task is under way.
    if (inputs.hasTurnedIdle && !scheduler.hasWork && !scheduler.firstDue(session)) this.applyIdleness();
    if (!this.recordsGoFirst) rounds.begin(session);
    this.cancelCommitTimer = store.context.clock.after(Math.min(this.job.commitEveryMs, MAX_DELAY_MS), () => {
      if (this.transaction === transaction) scheduler.isClosing = true;
      void this.inTurn(() => undefined);
    });
    return transaction;
  }

  /** Adds positions and event time to the transaction, and asks the client to deliver its outputs. */
  private async deliver(session: Session): Promise<void> {
    const { scheduler, client } = this;
    const { inputs, rounds } = this.sources;
    this.recordsGoFirst = scheduler.records === 0 && !rounds.isEmpty && inputs.peek() !== undefined;
    rounds.end();
    this.mustLook ||= scheduler.firstDue(session) !== undefined;
    if (this.isEmpty(session)) return this.release();
    this.delivering = this.progress.write(session);
    // The outputs of a transaction that follows a failed commit must not leave.
    await this.lastCommit;
    for (const task of this.calls.takeEmitted()) {
      if (client.isBehind) await this.pause();
      client.emission(task);
    }
    client.deliver();
  }

  private outbox(): Publishing {
    if (this.publishing) return this.publishing;
    throw invalidOperation('The job has no outbox.');
  }

  private delivery(): { transaction: Transaction; positions: Position[] } {
    const { transaction, delivering: positions } = this;
    if (transaction && positions) return { transaction, positions };
    throw invalidOperation('Nothing is being delivered.');
  }

  private commit(): void {
    const { client } = this;
    const { transaction, positions } = this.delivery();
    this.checkOwned();
    this.recovery.throttle.noteSize(transaction.session.kv.sizeBytes, this.calls.endedCount);
    const answer = transaction.commit(positions);
    this.delivering = undefined;
    this.recovery.committed();
    this.publishing?.noteCommit();
    this.release();
    // The next transaction starts meanwhile. The store refuses all that follows a commit that fails.
    this.lastCommit = answer.whenDurable().then(() => {
      client.committed(positions);
      client.flush();
    });
    this.lastCommit.catch(this.end);
  }

  /** A run ends with an empty outbox, so that its store can be rescaled. */
  private async finish(): Promise<void> {
    if (this.publishing) this.publishing.isUrgent = true;
    if (this.publishing?.isEmpty === false) return;
    await this.lastCommit;
    this.end();
  }

  /** Rolls back whatever is not committed, and lets other writers in. */
  private release(): void {
    this.cancelCommitTimer?.();
    this.watchdog.reset();
    this.transaction?.end();
    this.lock?.release();
    this.transaction = this.lock = undefined;
  }
}
