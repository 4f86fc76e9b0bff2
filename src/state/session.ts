// The rules of keyed state, as synchronous functions over a Session: a write batch, the store's metadata
// (metadata.ts) and one reading of the clock. An operation (operations/) finds its state (schema/), and reads
// or changes a Cell (cell.ts), which lays out keys and values (encoding/) and maintains the expiry index
// (ttl/). windows/ groups writes by time, timers/ delivers events, transfer/ moves records in and out, and verifier.ts checks a store's
// consistency. The caller commits the session, or drops it.
import { EbbError, quote } from '../base/errors.js';
import { MIB } from '../base/limits.js';
import type { HashedKey, Key, PendingWrites } from '../storage/key-value.js';
import {
  type CleanupCause,
  type Counters,
  newStatistics,
  type StateStatistics,
  type StoreMetadata,
  saveMetadata,
} from './metadata.js';
import type { State } from './schema/descriptor.js';

/** Handling this many bytes costs about as much as handling one small entry. */
const BYTES_PER_WORK = 2048;

/** Once a transaction holds this much cleanup, it does only the cleanup that an answer needs. */
const OPTIONAL_CLEANUP_BYTES = 4 * MIB;

/** A write whose event time was behind the event clock. */
export interface LateWrite {
  readonly state: string;
  readonly lateMs: number;
  /** The write was late by its TTL or more, and so changed nothing. */
  readonly isDropped: boolean;
}

/** Hears of each coming expiry of a state that notifies. */
export interface EventObserver {
  entryIndexed(state: State, dataKey: HashedKey, bucket: number, indexedAtMs: number): void;
  expiryQueued(state: State, queueKey: Key, dataKey: Key, expiresAtMs: number): void;
  /** A late write has fired a window, whose event is in the queue. */
  windowRefired(state: State, queueKey: Key): void;
}

/**
 * What the state rules work on: a store as of one reading of the clock, with uncommitted changes. Dropping
 * the session undoes all of them.
 */
export class Session {
  metadata: StoreMetadata;
  /**
   * Entries handled so far. Callers slice long jobs by this count, not by time, so that they are repeatable.
   */
  work = 0;
  /**
   * How many of the pending bytes are cleanup. They are exempt from the transaction's size limit, or answers
   * would depend on when cleanup ran.
   */
  cleanupBytes = 0;
  /** An entry expired or a timer fell due in processing time, so the clock's reading must outlive a restart. */
  reliesOnClock = false;
  /** The time to which SetClock asked the manual clock to go. */
  clockSetToMs: number | undefined;
  /** The caller has handled events, or tried to, so it needs a new notice of any that are still due. */
  hasHandledEvents = false;
  readonly lateWrites: LateWrite[] = [];
  /** Stands in for the store's event clock. A job's keys run concurrently, each as of its own clock. */
  eventClockMs: number | undefined = undefined;
  /** The write has waited for its time since before any merge, so it is on time whatever the key's old store had reached. */
  hasWaited = false;
  observer: EventObserver | undefined = undefined;
  /** The name of a state that erasing a key leaves as it is. */
  sparedState: string | undefined = undefined;

  constructor(
    public kv: PendingWrites,
    private committed: StoreMetadata,
    /** Processing time. */
    public nowMs: number,
    /** If true, every read is a peek: it renews and removes nothing. */
    readonly isReadOnly: boolean,
  ) {
    this.metadata = committed;
  }

  get hasRoomForCleanup(): boolean {
    return this.cleanupBytes < OPTIONAL_CLEANUP_BYTES;
  }

  state(name: string): State {
    const state = this.metadata.states.get(name);
    if (state) return state;
    throw new EbbError('STATE_NOT_FOUND', `The store has no state ${quote(name)}. Declare it with Open.`);
  }

  /**
   * Returns the time up to which the state's entries have expired for good. In event time, that is -Infinity
   * before the first watermark.
   */
  clockOf(state: State): number {
    if (state.timeDomain === 'processing') return this.nowMs;
    return this.eventClockMs ?? this.metadata.progress.eventClockMs ?? -Infinity;
  }

  /** Adds the handling of one entry of this size to `work`. */
  spend(sizeBytes = 0): void {
    this.work += 1 + Math.floor(sizeBytes / BYTES_PER_WORK);
  }

  change(parts: Partial<StoreMetadata>): void {
    this.metadata = { ...this.metadata, ...parts };
  }

  statisticsOf(state: State): Readonly<StateStatistics> {
    return this.metadata.statistics.get(state.id) as StateStatistics;
  }

  /** Returns the session's own mutable copy of the state's statistics, which it makes on first use. */
  changeStatistics(state: State): StateStatistics {
    const current = this.statisticsOf(state);
    if (current !== this.committed.statistics.get(state.id)) return current;
    const { earliestMs, shardEntries, cleanedUpBy } = current;
    const copy = {
      ...current,
      earliestMs: earliestMs.slice(),
      shardEntries: shardEntries.slice(),
      cleanedUpBy: { ...cleanedUpBy },
    };
    this.ownStatistics().set(state.id, copy);
    return copy;
  }

  countCleanup(state: State, cause: CleanupCause): void {
    const statistics = this.changeStatistics(state);
    statistics.cleanedUp++;
    statistics.cleanedUpBy[cause]++;
  }

  /** Returns the session's own mutable copy of the counters, which it makes on first use. */
  changeCounters(): Counters {
    if (this.metadata.counters === this.committed.counters)
      this.change({ counters: { ...this.metadata.counters } });
    return this.metadata.counters;
  }

  takeSerial(): number {
    return this.changeCounters().nextSerial++;
  }

  /** Adds the state, or replaces the state of the same name. */
  setState(state: State): void {
    this.change({ states: new Map(this.metadata.states).set(state.name, state) });
    if (!this.metadata.statistics.has(state.id)) this.ownStatistics().set(state.id, newStatistics(Infinity));
  }

  forgetState(state: State): void {
    const states = new Map(this.metadata.states);
    states.delete(state.name);
    this.change({ states });
    this.ownStatistics().delete(state.id);
  }

  /** Adds the metadata's changes to the pending writes. Call it just before the commit. */
  seal(): void {
    saveMetadata(this.kv, this.committed, this.metadata);
  }

  /** Goes on with a new batch, after the changes so far were committed. */
  restart(kv: PendingWrites): void {
    this.kv = kv;
    this.committed = this.metadata;
    this.cleanupBytes = 0;
    this.lateWrites.length = 0;
  }

  private ownStatistics(): Map<number, StateStatistics> {
    if (this.metadata.statistics === this.committed.statistics)
      this.change({ statistics: new Map(this.metadata.statistics) });
    return this.metadata.statistics as Map<number, StateStatistics>;
  }
}
