// One store: its committed state, and the ways to read and change it.
// A writer takes `lock` and begins a transaction, and a reader calls `peek`. transactions/ runs operations
// for both, and transaction.ts there describes the commit path. ownership/ makes one client the only writer,
// maintenance/ removes what has expired, declare.ts changes descriptors, edits/ has an operator's
// corrections, and builder/ fills a store that does not serve yet.

import { type Clock, waitAtMost } from '../base/clock.js';
import { nextLoopTurn, type Pacer } from '../base/concurrency/pacer.js';
import { Semaphore } from '../base/concurrency/semaphore.js';
import { corruptStore, EbbError, quote } from '../base/errors.js';
import { metaKey } from '../state/encoding/keys.js';
import { loadMetadata, type StoreMetadata } from '../state/metadata.js';
import { Session } from '../state/session.js';
import { sweep } from '../state/ttl/sweep.js';
import type { DiskSpace } from '../storage/disk-space.js';
import { Engine } from '../storage/engine.js';
import { NOTHING, type Reader } from '../storage/key-value.js';
import { WriteBatch } from '../storage/memtable/write-batch.js';
import type { RunWorkers } from '../storage/runs/run-workers.js';
import type { WriteBufferManager } from '../storage/write-buffer-manager.js';
import { type CommitRecord, loadCommitRecord, saveCommitRecord } from './commit-record.js';
import { SLICE_WORK } from './maintenance/slices.js';
import { ProcessingClock } from './processing-clock.js';
import { SkewTracker } from './skew-tracker.js';
import { PendingAnswer } from './transactions/pending-answer.js';
import { Transaction } from './transactions/transaction.js';
import { WriteLock } from './transactions/write-lock.js';

/** How long an administrative call waits for a connected owner to go. */
export const OWNER_GRACE_MS = 1000;

/** What all stores of a server share. */
export interface StoreContext {
  readonly clock: Clock;
  readonly pacer: Pacer;
  readonly writeBuffers: WriteBufferManager;
  readonly disk: DiskSpace;
  /** Only a server with a repository has them. */
  readonly runWorkers?: RunWorkers;
  /** How far ahead of the wall clock an event time may be. */
  readonly futureMs: number;
  /** The size of all open transactions together. */
  readonly openTransactions: { sizeBytes: number };
}

/** Knows whether another server has taken the store over. Only a server with a repository has one. */
export interface WriteFence {
  readonly isDeposed: boolean;
  /** Throws FENCED if this server's copy is deposed. */
  checkHeld(): void;
}

interface ConnectedOwner {
  readonly ended: Promise<EbbError>;
  readonly endedBy: EbbError | undefined;
  end(reason: EbbError): void;
}

/** A store's content, which does not change. */
export interface StoreView {
  readonly session: Session;
  /** Reads the records directly. Unlike the session's ranges, its ranges may span table prefixes. */
  readonly reader: Reader;
}

/** A store as of one commit, while writes go on. It holds pages back from reuse, so release it soon. */
export interface Pinned extends StoreView {
  release(): void;
}

/** Called after each commit, and after each peek that moved the manual clock. */
export type CommitListener = (session: Session) => void;

/** One store's committed state, and the lock under which it changes. */
export class Store {
  metadata: StoreMetadata;
  readonly clock: ProcessingClock;
  /** The connected owner, if there is one. */
  owner: ConnectedOwner | undefined;
  readonly skew: SkewTracker;
  readonly commitListeners = new Set<CommitListener>();
  private readonly closing = new AbortController();
  /** Aborts, with an EbbError as its reason, once the store serves no more. */
  readonly closed = this.closing.signal;
  /** Counts the records written since the store was opened. */
  writeCount = 0;
  lastCommit: CommitRecord;
  fence: WriteFence | undefined;
  private readonly mutex = new Semaphore();

  static async open(
    name: string,
    directory: string,
    context: StoreContext,
    isJustBuilt = false,
  ): Promise<Store> {
    const engine = await Engine.open(directory, context.writeBuffers, {
      isJustBuilt,
      runWorkers: context.runWorkers,
    });
    try {
      return new Store(name, engine, context);
    } catch (cause) {
      const error = corruptStore(`The store ${quote(name)} cannot be read`, { cause });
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
    this.lastCommit = loadCommitRecord(engine);
    this.clock = new ProcessingClock(
      context.clock,
      this.metadata.options.manualClock,
      this.lastCommit.clockMs,
    );
  }

  /** Once claimed, here or on another server, a store takes writes only from an owner, until it is released. */
  get isClaimed(): boolean {
    return this.metadata.ownership.epoch > 0 || this.fence?.isDeposed === true;
  }

  get isServing(): boolean {
    return this.engine.isRunning;
  }

  /** Waits for earlier writers, in order of arrival, and for room in the write buffers. */
  async lock(): Promise<WriteLock> {
    const lock = new WriteLock(this, await this.mutex.acquire());
    try {
      const { writeBuffers } = this.context;
      if (!writeBuffers.hasRoomFor(this.engine)) await writeBuffers.room(this.engine);
      this.closed.throwIfAborted();
      if (this.clock.isFarAhead) await this.followWallClock(lock);
    } catch (error) {
      lock.release();
      throw error;
    }
    return lock;
  }

  /** Lets other stores run while a writer keeps the lock. It does not rest, since this store's writers are waiting. */
  async betweenSlices(): Promise<void> {
    await nextLoopTurn();
    await this.context.writeBuffers.room(this.engine);
  }

  async withLock<T>(work: (lock: WriteLock) => T | Promise<T>): Promise<T> {
    const lock = await this.lock();
    try {
      return await work(lock);
    } finally {
      lock.release();
    }
  }

  /**
   * Runs `work` under the write lock for an administrator. Throws if an owner stays connected, or if another
   * server has taken the store over.
   */
  async withAdminLock<T>(work: (lock: WriteLock) => T | Promise<T>): Promise<T> {
    if (this.owner) await this.waitUntilUnowned();
    return this.withLock((lock) => {
      this.checkUnowned();
      this.fence?.checkHeld();
      return work(lock);
    });
  }

  /**
   * Gives a connected owner a moment to go, and throws if it stays. A call can overtake the news that its sender has
   * just abandoned or killed the owner. Another may claim at any time, so check again under a lock.
   */
  async waitUntilUnowned(): Promise<void> {
    const { owner } = this;
    if (!owner) return;
    await waitAtMost(this.context.clock, OWNER_GRACE_MS, owner.ended);
    // After a stall, timers run before the sockets are read.
    if (!owner.endedBy) await nextLoopTurn();
    // An owner that the server cut off means to come back.
    const isCutOff = this.closed.aborted || owner.endedBy?.reason === 'SHUTTING_DOWN';
    if (isCutOff || !owner.endedBy) throw storeOwned(this.name);
  }

  checkUnowned(): void {
    if (this.owner) throw storeOwned(this.name);
  }

  /** Begins a transaction that reads committed state without the lock. End it before the next `await`. */
  peek(): Transaction {
    return new Transaction(this, 'peek', this.clock.readAsHeld());
  }

  /**
   * Returns a read-only session on the committed state at the present time, for planning and statistics. It
   * may show writes that are not on disk yet.
   */
  latest(): Session {
    return new Session(new WriteBatch(this.engine), this.metadata, this.clock.read(), true);
  }

  /** Holds the value back until all commits so far are on disk. */
  answer<T>(value: T): PendingAnswer<T> {
    return new PendingAnswer({ value }, this.engine.durable());
  }

  /** Holds the error back until all commits so far are on disk. */
  refusal<T>(error: unknown): PendingAnswer<T> {
    return new PendingAnswer({ error }, this.engine.durable());
  }

  /**
   * Pins the committed state. With `spool`, for a view that is copied to a file, its reads fail with
   * DISK_FULL once the disk has no room.
   */
  async pin(use: 'spool' | 'inspect' = 'spool'): Promise<Pinned> {
    this.closed.throwIfAborted();
    const { disk } = this.context;
    if (use === 'spool') disk.checkScratch();
    const { metadata } = this;
    const nowMs = this.clock.readAsHeld();
    this.saveClock();
    const view = await this.engine.pin();
    const reader = use === 'spool' ? disk.whileRoom(view) : view;
    return {
      session: new Session(new WriteBatch(reader), metadata, nowMs, true),
      reader,
      release: view.release,
    };
  }

  /** Commits a record that no transaction reads or writes, and so needs no lock. Resolves once it is on disk. */
  saveNote(name: string, value: unknown): Promise<void> {
    this.engine.commit(WriteBatch.of([[metaKey(name), Buffer.from(JSON.stringify(value))]]));
    return this.engine.durable();
  }

  /** Makes the clock's last reading outlive a restart. */
  saveClock(): void {
    if (this.clock.lastMs !== this.lastCommit.clockMs)
      this.commitWith(new WriteBatch(NOTHING), this.lastCommit);
  }

  /** Commits a transaction's changes as the next revision. */
  commitRevision(batch: WriteBatch, metadata: StoreMetadata, isByClient: boolean): void {
    const { lastCommit } = this;
    const revision = lastCommit.revision + 1;
    const isReplayable = !isByClient || (this.owner !== undefined && metadata.counters.positions > 0);
    this.writeCount += batch.keyCount;
    this.commitWith(batch, {
      revision,
      lastWriteMs: isByClient ? this.context.clock.nowMs() : lastCommit.lastWriteMs,
      unreplayableRevision: isReplayable ? lastCommit.unreplayableRevision : revision,
    });
  }

  /** Later calls fail with `reason`. */
  async close(reason: EbbError): Promise<void> {
    if (this.closed.aborted) return;
    this.closing.abort(reason);
    this.owner?.end(reason);
    await this.engine.close(reason);
  }

  private commitWith(
    batch: WriteBatch,
    { revision, lastWriteMs, unreplayableRevision }: Omit<CommitRecord, 'clockMs'>,
  ): void {
    const record = { clockMs: this.clock.lastMs, revision, lastWriteMs, unreplayableRevision };
    saveCommitRecord(batch, record);
    this.engine.commit(batch);
    this.lastCommit = record;
  }

  /**
   * Moves the store's clock back to the wall clock. Expired entries are removed first, or they would come
   * back.
   */
  private followWallClock(lock: WriteLock): Promise<void> {
    return lock.maintainInSlices((session) => {
      const isSwept = [...session.metadata.states.values()].every(
        (state) => state.timeDomain === 'event' || sweep(session, state, { workLimit: SLICE_WORK }),
      );
      // The clock moves in the last slice itself, so that nothing can expire between the sweep and the move.
      if (isSwept) {
        this.clock.follow();
        this.saveClock();
      }
      return isSwept;
    });
  }
}

function storeOwned(name: string): EbbError {
  return new EbbError('STORE_OWNED', `The store ${quote(name)} has a connected owner. Stop it first.`);
}
