import { EbbError, quote } from '../base/errors.js';
import { MIB } from '../base/limits.js';
import type { PendingWrites } from '../storage/key-value.js';
import {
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
  /** It was later than its TTL, and changed nothing. */
  readonly isDropped: boolean;
}

/**
 * What the state rules work on: a store as of one reading of the clock, with changes that are not committed.
 * Dropping it undoes them all.
 */
export class Session {
  metadata: StoreMetadata;
  /** Entries handled so far. Callers slice long jobs by it, which keeps them repeatable. */
  work = 0;
  /** The part of the transaction that is cleanup. A limit on it would make answers depend on cleanup. */
  cleanupBytes = 0;
  /** Something was found expired in processing time, so the clock's reading must outlive a restart. */
  reliesOnClock = false;
  /** Where SetClock asked the manual clock to go. */
  clockSetToMs: number | undefined;
  /** The caller has dealt with events, or tried to, and so waits for a new notice of any that are due. */
  hasHandledEvents = false;
  readonly lateWrites: LateWrite[] = [];

  constructor(
    readonly kv: PendingWrites,
    private readonly committed: StoreMetadata,
    /** Processing time. */
    public nowMs: number,
    /** Every read is a peek. */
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

  /** The time up to which the state's entries can go for good. -Infinity before the first watermark. */
  clockOf(state: State): number {
    return state.timeDomain === 'event' ? (this.metadata.progress.eventClockMs ?? -Infinity) : this.nowMs;
  }

  spend(sizeBytes = 0): void {
    this.work += 1 + Math.floor(sizeBytes / BYTES_PER_WORK);
  }

  change(parts: Partial<StoreMetadata>): void {
    this.metadata = { ...this.metadata, ...parts };
  }

  statisticsOf(state: State): Readonly<StateStatistics> {
    return this.metadata.statistics.get(state.id) as StateStatistics;
  }

  /** The session's own copy. */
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

  /** The session's own copy. */
  changeCounters(): Counters {
    if (this.metadata.counters === this.committed.counters)
      this.change({ counters: { ...this.metadata.counters } });
    return this.metadata.counters;
  }

  takeSerial(): number {
    return this.changeCounters().nextSerial++;
  }

  /** Adds the state, or replaces the one of its name. */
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

  /** Adds the metadata's changes to the transaction, just before it commits. */
  seal(): void {
    saveMetadata(this.kv, this.committed, this.metadata);
  }

  private ownStatistics(): Map<number, StateStatistics> {
    if (this.metadata.statistics === this.committed.statistics)
      this.change({ statistics: new Map(this.metadata.statistics) });
    return this.metadata.statistics as Map<number, StateStatistics>;
  }
}
