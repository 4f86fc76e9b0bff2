import type { Clock } from '../base/clock.js';
import { nextLoopTurn, noteRequest } from '../base/concurrency/pacer.js';
import { type Release, Semaphore } from '../base/concurrency/semaphore.js';
import { EbbError, quote } from '../base/errors.js';
import { metaKey } from '../state/encoding/keys.js';
import { loadMetadata, readJson, type StoreMetadata } from '../state/metadata.js';
import { Session } from '../state/session.js';
import { moveEventClock } from '../state/timers/watermarks.js';
import { sweep } from '../state/ttl/sweep.js';
import type { DiskSpace } from '../storage/disk-space.js';
import { Engine } from '../storage/engine.js';
import { WriteBatch } from '../storage/memtable/write-batch.js';
import type { WriteBufferManager } from '../storage/write-buffer-manager.js';
import { SLICE_WORK } from './maintenance/slices.js';
import { ProcessingClock } from './processing-clock.js';
import { SkewTracker } from './skew-tracker.js';

/** What all stores of a server share. */
export interface StoreContext {
  readonly clock: Clock;
  readonly writeBuffers: WriteBufferManager;
  readonly disk: DiskSpace;
  /** How far ahead of the wall clock an event time may be. */
  readonly futureMs: number;
  /** The size of all open transactions together. */
  readonly openTransactions: { sizeBytes: number };
}

/** A store as of one commit, while writes go on. It holds pages back from reuse, so release it soon. */
export interface Pinned {
  readonly session: Session;
  release(): void;
}

/** Told of each commit, and of each peek that moved the manual clock. */
export type CommitListener = (session: Session) => void;

/** One store's committed state, and the turns in which it changes. */
export class Store {
  metadata: StoreMetadata;
  readonly clock: ProcessingClock;
  /** The owner that is connected, if one is. */
  owner: { end(reason: EbbError): void } | undefined;
  readonly skew: SkewTracker;
  readonly commitListeners = new Set<CommitListener>();
  private readonly closing = new AbortController();
  /** Aborts, with an EbbError as its reason, once the store serves no more. */
  readonly closed = this.closing.signal;
  /** Counts the records written since the store was opened. */
  writeCount = 0;
  /** Counts the commits that changed something, over restarts too. */
  revision: number;
  /** When an operation last changed something, on the wall clock. Cleanup does not count. */
  lastWriteMs: number | undefined;
  /** The revision of the last write that no source can replay: one made with no owner, or by one with no positions. */
  unreplayableRevision: number;
  /** Set once another server is known to have taken the store over. */
  deposedBy: EbbError | undefined;
  private maintenance: Session | undefined;
  private readonly mutex = new Semaphore();
  /** The clock reading of the open transaction, which may yet renew what a later reading finds expired. */
  private heldMs: number | undefined;

  static async open(
    name: string,
    directory: string,
    context: StoreContext,
    isJustBuilt = false,
  ): Promise<Store> {
    const engine = await Engine.open(directory, context.writeBuffers, isJustBuilt);
    try {
      return new Store(name, engine, context);
    } catch (cause) {
      const message = `The store ${quote(name)} cannot be read. Restore it from a snapshot, or drop it.`;
      const error = new EbbError('CORRUPT_STORE', message, {}, { cause });
      await engine.close(error);
      throw error;
    }
  }

  private constructor(
    readonly name: string,
    readonly engine: Engine,
    readonly context: StoreContext,
  ) {
    this.metadata = loadMetadata(engine);
    this.skew = new SkewTracker(context.clock);
    const [revision, lastWriteMs, unreplayable] = readJson<[number, number?, number?]>(
      engine,
      'revision',
    ) ?? [0];
    [this.revision, this.lastWriteMs] = [revision, lastWriteMs];
    // Where the record does not say, any revision may have been such a write.
    const isReplayable =
      lastWriteMs === undefined || (this.isClaimed && this.metadata.counters.positions > 0);
    this.unreplayableRevision = unreplayable ?? (isReplayable ? 0 : revision);
    this.clock = new ProcessingClock(context.clock, this.metadata.options.manualClock, engine);
  }

  /** Once claimed, here or on another server, a store takes writes only from an owner. */
  get isClaimed(): boolean {
    return this.metadata.ownership.epoch > 0 || this.deposedBy !== undefined;
  }

  get isInTransaction(): boolean {
    return this.heldMs !== undefined;
  }

  get isServing(): boolean {
    return this.engine.isRunning;
  }

  /** Waits for earlier writers and for room in the write buffers. Only the holder may `begin`. */
  async takeTurn(): Promise<Release> {
    const release = await this.mutex.acquire();
    try {
      if (this.context.writeBuffers.isFull) await this.context.writeBuffers.room();
      this.closed.throwIfAborted();
      if (this.clock.isFarAhead) await this.followWallClock();
    } catch (error) {
      release();
      throw error;
    }
    return release;
  }

  async inTurn<T>(work: () => T | Promise<T>): Promise<T> {
    const release = await this.takeTurn();
    try {
      return await work();
    } finally {
      release();
    }
  }

  /** A turn for maintenance, which must not change a store under its connected owner. */
  async inUnownedTurn<T>(work: () => T | Promise<T>): Promise<T> {
    this.checkUnowned();
    return this.inTurn(() => {
      this.checkUnowned();
      if (this.deposedBy) throw this.deposedBy;
      return work();
    });
  }

  checkUnowned(): void {
    if (!this.owner) return;
    throw new EbbError('STORE_OWNED', `The store ${quote(this.name)} has a connected owner. Stop it first.`);
  }

  /** Starts the turn's transaction. Call `release` when it is over, committed or not. */
  begin(isReadOnly = false): Session {
    this.heldMs = this.clock.read();
    return new Session(this.engine, this.metadata, this.heldMs, isReadOnly);
  }

  release(): void {
    this.heldMs = undefined;
    this.maintenance = undefined;
  }

  /** Reads see the session's changes at once, so answer only after `durable`. */
  commit(session: Session): void {
    this.closed.throwIfAborted();
    if (!session.isReadOnly) {
      moveEventClock(session);
      session.seal();
      this.engine.commit(session.kv);
      this.metadata = session.metadata;
      this.writeCount += session.kv.keyCount;
    }
    const { clockSetToMs } = session;
    if (clockSetToMs !== undefined) this.clock.advanceTo(clockSetToMs);
    const hasChanged = session.kv.keyCount > 0 || clockSetToMs !== undefined;
    if (hasChanged) this.countRevision(session);
    if (hasChanged || session.reliesOnClock) this.saveClock();
    if (session.isReadOnly && clockSetToMs === undefined) return;
    for (const listener of this.commitListeners) listener(session);
  }

  /** One transaction of the turn, which commits unless `work` throws. */
  transact<T>(work: (session: Session) => T): T {
    const session = this.begin();
    try {
      const result = work(session);
      this.commit(session);
      return result;
    } finally {
      this.release();
    }
  }

  /** The same for work that no client's operation asks for. */
  maintain<T>(work: (session: Session) => T): T {
    return this.transact((session) => {
      this.maintenance = session;
      return work(session);
    });
  }

  /** Repeats `step`, a transaction each time, until it says that it is done. Needs the turn. */
  async transactInSlices(step: (session: Session) => boolean): Promise<void> {
    while (!this.maintain(step)) await this.betweenSlices();
  }

  async betweenSlices(): Promise<void> {
    await nextLoopTurn();
    await this.context.writeBuffers.room();
  }

  /** Reads committed state with no turn. Answer only after `durable`. */
  peek<T>(read: (session: Session) => T): T {
    const session = new Session(this.engine, this.metadata, this.heldMs ?? this.clock.read(), true);
    try {
      const result = read(session);
      this.commit(session);
      return result;
    } finally {
      this.keepReading(session);
    }
  }

  /** Committed state as of the present, to plan by and never to answer from. */
  latest(): Session {
    return new Session(this.engine, this.metadata, this.clock.read(), true);
  }

  /** A failed operation too can tell its caller that an entry has expired. */
  keepReading(session: Session): void {
    if (session.reliesOnClock && this.isServing) this.saveClock();
  }

  /** Resolves once all that was committed so far is on disk. */
  durable(): Promise<void> {
    return this.engine.durable();
  }

  /** The same for a client's read or write, which background jobs then give way to. */
  durableForAnswer(): Promise<void> {
    const durable = this.durable();
    noteRequest(durable);
    return durable;
  }

  /** A view that is spooled to a file fails with DISK_FULL once there is no room for more. */
  async pin(use: 'spool' | 'inspect' = 'spool'): Promise<Pinned> {
    this.closed.throwIfAborted();
    const { disk } = this.context;
    if (use === 'spool') disk.checkScratch();
    const { metadata } = this;
    const nowMs = this.heldMs ?? this.clock.read();
    this.saveClock();
    const view = await this.engine.pin();
    const reader = use === 'spool' ? disk.whileRoom(view) : view;
    return { session: new Session(reader, metadata, nowMs, true), release: view.release };
  }

  /** Commits a record that no transaction reads or writes, and so needs no turn. */
  saveNote(name: string, value: unknown): void {
    this.engine.commit(WriteBatch.of([[metaKey(name), Buffer.from(JSON.stringify(value))]]));
  }

  saveClock(): void {
    this.engine.commit(WriteBatch.of(this.clock.takeUnsaved()));
  }

  /** Later calls fail with `reason`. */
  async close(reason: EbbError): Promise<void> {
    if (this.closed.aborted) return;
    this.closing.abort(reason);
    this.owner?.end(reason);
    await this.engine.close(reason);
  }

  private countRevision(session: Session): void {
    const revision = ++this.revision;
    if (session !== this.maintenance) {
      this.lastWriteMs = this.context.clock.nowMs();
      if (!this.owner || this.metadata.counters.positions === 0) this.unreplayableRevision = revision;
    }
    const { lastWriteMs, unreplayableRevision } = this;
    this.saveNote(
      'revision',
      lastWriteMs === undefined ? [revision] : [revision, lastWriteMs, unreplayableRevision],
    );
  }

  private async followWallClock(): Promise<void> {
    const isSwept = (session: Session): boolean =>
      [...session.metadata.states.values()].every(
        (state) => state.timeDomain === 'event' || sweep(session, state, { workLimit: SLICE_WORK }),
      );
    // No `await` may come between the last slice and the step, lest something expire in between.
    while (!this.maintain(isSwept)) await this.betweenSlices();
    this.clock.follow();
    this.saveClock();
  }
}
