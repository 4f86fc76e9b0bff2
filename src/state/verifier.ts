import { sliceOfLatin1 } from '../base/bytes.js';
import { Slice } from '../base/slices/slice.js';
import { HashedKey, type Key, type Reader, TABLE_PREFIX_BYTES } from '../storage/key-value.js';
import { fitsKind } from './encoding/accumulators.js';
import {
  addressIn,
  cellKey,
  cellKeyOf,
  dataKeyOf,
  elementPrefix,
  expiryByKeyOf,
  expiryKeyOf,
  SERIAL_BYTES,
  serialOf,
  shardIn,
  stateIdOf,
  Table,
  timerByKeyOf,
  timerKeyOf,
  toBytes,
} from './encoding/keys.js';
import {
  type CollectionHeader,
  decodeCollectionHeader,
  decodeEntry,
  decodeExpiry,
  eventIdOf,
} from './encoding/records.js';
import { decodeHead, decodePane, ELEMENT_TAG, fitsEvent, PANE_TAG } from './encoding/window-records.js';
import { newStatistics, type StoreMetadata } from './metadata.js';
import { firstSequenceOf } from './operations/lists.js';
import { listPositions } from './positions.js';
import { isCollection, type State } from './schema/descriptor.js';
import { canExpire, indexKeyOf, indexTimeOf } from './ttl/expiry-index.js';
import { garbageKey } from './ttl/garbage.js';

const MAX_PROBLEMS = 100;

interface Recount {
  entries: number;
  sizeBytes: number;
  queuedExpiries: number;
  readonly shardEntries: number[];
}

interface OpenCollection {
  readonly key: Key;
  readonly header: CollectionHeader;
  count: number;
  sizeBytes: number;
  /** With windows: the panes that the head counts outside itself, and that have not been met. Unset before the head. */
  panesToCome?: number;
}

/**
 * Checks entries, index and counters against one another. Call `visit` for every key in order, then `finish`.
 */
export class Verifier {
  private readonly problems: string[] = [];
  private readonly states = new Map<number, { state: State; recount: Recount }>();
  private collection: OpenCollection | undefined;
  private timers = 0;
  private garbage = 0;

  constructor(
    private readonly view: Reader,
    private readonly metadata: StoreMetadata,
  ) {
    for (const state of metadata.states.values()) {
      this.states.set(state.id, { state, recount: newStatistics(0) });
    }
  }

  visit(key: Key, record: Slice): void {
    try {
      this.check(key, record);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      this.report(key, 'is too short for its kind of record');
    }
  }

  finish(): string[] {
    this.closeCollection();
    const { counters, statistics } = this.metadata;
    for (const { state, recount } of this.states.values()) {
      for (const count of ['entries', 'sizeBytes', 'queuedExpiries'] as const) {
        this.compare(`${count} of state ${state.name}`, statistics.get(state.id)?.[count], recount[count]);
      }
      const recorded = statistics.get(state.id);
      // A wrong total is reported already.
      if (recorded?.entries !== recount.entries) continue;
      for (const [shard, entries] of recount.shardEntries.entries()) {
        this.compare(
          `entries in shard ${shard} of state ${state.name}`,
          recorded.shardEntries[shard],
          entries,
        );
      }
    }
    this.compare('timers', counters.timers, this.timers);
    this.compare('garbage', counters.garbage, this.garbage);
    this.compare('positions', counters.positions, listPositions(this.view).length);
    return this.problems;
  }

  private check(key: Key, record: Slice): void {
    const table = key.charCodeAt(0);
    const known = this.states.get(stateIdOf(key));
    if (table === Table.meta) return;
    if (table === Table.timers) {
      this.timers++;
      eventIdOf(record);
      if (!this.view.get(timerByKeyOf(key))) this.report(key, 'cannot be found by its key');
    } else if (table === Table.timersByKey) {
      if (!this.view.get(timerKeyOf(key))) this.report(key, 'names no timer');
    } else if (table === Table.garbage) this.garbage++;
    else if (!known) this.checkDiscarded(key, key.slice(0, TABLE_PREFIX_BYTES));
    else if (table === Table.data) this.checkData(known.state, known.recount, key, record);
    else if (table === Table.index) this.checkIndexKey(key);
    else if (table === Table.expiries) this.checkExpiry(known.state, known.recount, key, record);
    else if (table === Table.expiriesByKey) {
      if (!this.view.get(expiryKeyOf(key))) this.report(key, 'names no queued expiry');
    } else this.report(key, 'is in no table');
  }

  private checkData(state: State, recount: Recount, key: Key, record: Slice): void {
    const cell = cellKeyOf(key);
    if (cellKey(state.id, addressIn(cell)).text !== cell) this.report(key, 'is in the wrong shard');
    if (cell !== this.collection?.key) this.closeCollection();
    if (isCollection(state) && key === cell) {
      this.collection = { key, header: decodeCollectionHeader(record), count: 0, sizeBytes: 0 };
      return;
    }
    const entry = decodeEntry(record, this.collection?.header);
    const dataKey = HashedKey.of(key);
    const indexKey = indexKeyOf(dataKey, entry);
    if (indexKey && !this.view.get(indexKey)) this.report(key, 'is missing from the expiry index');
    const sizeBytes = key.length + entry.payload.length;
    if (isCollection(state) && !this.checkElement(state, cell, key, sizeBytes)) return;
    if ((entry.indexedAtMs ?? -Infinity) > indexTimeOf(entry))
      this.report(key, 'is filed after its deadline');
    const accumulators = state.window ? this.openPanes(state, key, entry.payload) : [entry.payload];
    if (!accumulators.every((each) => fitsKind(state.kind, each)))
      this.report(key, 'holds a payload of another kind');
    if (!indexKey && canExpire(state, entry)) this.report(key, 'is missing from the expiry index');
    recount.entries++;
    recount.shardEntries[shardIn(dataKey)] = (recount.shardEntries[shardIn(dataKey)] ?? 0) + 1;
    recount.sizeBytes += sizeBytes;
  }

  private checkExpiry(state: State, recount: Recount, key: Key, record: Slice): void {
    recount.queuedExpiries++;
    const { dataKey, timestampMs, payload } = decodeExpiry(record);
    if (!this.view.get(expiryByKeyOf(key, dataKey))) this.report(key, 'cannot be found by its key');
    if (!fitsEvent(state, timestampMs, Slice.of(payload)))
      this.report(key, 'holds a payload of another kind');
  }

  /** Returns the contents of the panes in a record of a state with windows, and counts them against its head. */
  private openPanes(state: State, key: Key, payload: Slice): Slice[] {
    const collection = this.collection as OpenCollection;
    const tag = key[collection.key.length + SERIAL_BYTES];
    if (tag === undefined) {
      const { olderCount, newest } = decodeHead(state, payload);
      collection.panesToCome = olderCount;
      return newest.map(({ content }) => content);
    }
    if (collection.panesToCome === undefined) this.report(key, 'is in a window that would never close');
    else if (tag === PANE_TAG) collection.panesToCome--;
    return tag === ELEMENT_TAG ? [] : [decodePane(payload).content];
  }

  /** Checks an element. Returns false if it is garbage from an earlier generation of its collection. */
  private checkElement(state: State, cell: Key, key: Key, sizeBytes: number): boolean {
    const { collection } = this;
    const generation = serialOf(sliceOfLatin1(key, cell.length));
    const prefix = elementPrefix(cell, generation);
    if (generation >= this.metadata.counters.nextSerial)
      this.report(key, 'has a generation that was never given out');
    if (collection?.header.generation !== generation) {
      this.checkDiscarded(key, prefix);
      return false;
    }
    collection.count++;
    collection.sizeBytes += sizeBytes;
    if (state.kind.type === 'list' && !state.window) {
      const sequence = serialOf(sliceOfLatin1(key, prefix.length));
      const first = state.isBeingTrimmed ? 0 : firstSequenceOf(state, collection.header);
      if (sequence < first || sequence >= collection.header.appended) this.report(key, 'is outside its list');
    }
    return true;
  }

  private closeCollection(): void {
    if (!this.collection) return;
    const { key, header, count, sizeBytes, panesToCome } = this.collection;
    this.collection = undefined;
    if (count === 0) this.report(key, 'is the header of an empty collection');
    else if (count !== header.count || sizeBytes !== header.sizeBytes || panesToCome)
      this.report(key, 'miscounts its collection');
  }

  private checkIndexKey(indexKey: Key): void {
    const dataKey = dataKeyOf(indexKey);
    const record = this.view.get(dataKey);
    if (!record || indexKeyOf(dataKey, decodeEntry(record))?.text !== indexKey)
      this.report(indexKey, 'indexes no entry');
  }

  private checkDiscarded(key: Key, prefix: Key): void {
    if (!this.view.get(garbageKey(prefix)))
      this.report(key, 'belongs to nothing and would never be reclaimed');
  }

  private compare(what: string, recorded: number | undefined, found: number): void {
    if (recorded !== found)
      this.problems.push(`The count of ${what} is ${recorded}, but a recount gives ${found}.`);
  }

  private report(key: Key, problem: string): void {
    if (this.problems.length < MAX_PROBLEMS)
      this.problems.push(`Key ${toBytes(key).toString('hex')} ${problem}.`);
  }
}
