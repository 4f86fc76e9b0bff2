import { EbbError, quote } from '../base/errors.js';
import { MIB } from '../base/limits.js';
import type { Reader } from '../storage/key-value.js';
import { Transaction } from '../storage/memtable/write-batch.js';
import { type Counters, type Ledger, newTally, saveLedger, type Tally } from './metadata.js';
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
  readonly kv: Transaction;
  ledger: Ledger;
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
    base: Reader,
    private readonly committed: Ledger,
    /** Processing time. */
    public nowMs: number,
    /** Every read is a peek. */
    readonly isReadOnly: boolean,
  ) {
    this.kv = new Transaction(base);
    this.ledger = committed;
  }

  get hasRoomForCleanup(): boolean {
    return this.cleanupBytes < OPTIONAL_CLEANUP_BYTES;
  }

  state(name: string): State {
    const state = this.ledger.states.get(name);
    if (state) return state;
    throw new EbbError('STATE_NOT_FOUND', `The store has no state ${quote(name)}. Declare it with Open.`);
  }

  /** The time up to which the state's entries can go for good. -Infinity before the first watermark. */
  clockOf(state: State): number {
    return state.timeDomain === 'event' ? (this.ledger.progress.eventClockMs ?? -Infinity) : this.nowMs;
  }

  spend(sizeBytes = 0): void {
    this.work += 1 + Math.floor(sizeBytes / BYTES_PER_WORK);
  }

  change(parts: Partial<Ledger>): void {
    this.ledger = { ...this.ledger, ...parts };
  }

  tally(state: State): Readonly<Tally> {
    return this.ledger.tallies.get(state.id) as Tally;
  }

  /** The session's own copy. */
  changeTally(state: State): Tally {
    const current = this.tally(state);
    if (current !== this.committed.tallies.get(state.id)) return current;
    const { earliestMs, shardEntries, cleanedUpBy } = current;
    const copy = {
      ...current,
      earliestMs: earliestMs.slice(),
      shardEntries: shardEntries.slice(),
      cleanedUpBy: { ...cleanedUpBy },
    };
    this.ownTallies().set(state.id, copy);
    return copy;
  }

  /** The session's own copy. */
  changeCounters(): Counters {
    if (this.ledger.counters === this.committed.counters)
      this.change({ counters: { ...this.ledger.counters } });
    return this.ledger.counters;
  }

  takeSerial(): number {
    return this.changeCounters().nextSerial++;
  }

  /** Adds the state, or replaces the one of its name. */
  setState(state: State): void {
    this.change({ states: new Map(this.ledger.states).set(state.name, state) });
    if (!this.ledger.tallies.has(state.id)) this.ownTallies().set(state.id, newTally(Infinity));
  }

  forgetState(state: State): void {
    const states = new Map(this.ledger.states);
    states.delete(state.name);
    this.change({ states });
    this.ownTallies().delete(state.id);
  }

  /** Adds the ledger's changes to the transaction, just before it commits. */
  seal(): void {
    saveLedger(this.kv, this.committed, this.ledger);
  }

  private ownTallies(): Map<number, Tally> {
    if (this.ledger.tallies === this.committed.tallies)
      this.change({ tallies: new Map(this.ledger.tallies) });
    return this.ledger.tallies as Map<number, Tally>;
  }
}
