import type { Slice } from '../../base/slices/slice.js';
import { type Key, type KeyRange, TABLE_PREFIX_BYTES, tablePrefixIn, tablePrefixOf } from '../key-value.js';
import { type KeyTable, REMOVED } from './key-table.js';
import { OffsetList } from './offset-list.js';
import { SortedKeys } from './sorted-keys.js';

/**
 * How many keys are sorted in one go, which keeps the thread for some five milliseconds. It is about a shard's part of
 * a full buffer, since each run of a shard rewrites pages all over it.
 */
const RUN_KEYS = 20_000;

/** New keys are grouped in batches small enough to be in the processor's cache still. */
const GROUP_KEYS = 256;

/** A range leaves up to this many keys unsorted if they lie beyond its end. A later one may have to sort them all. */
const MAX_UNSORTED_KEYS = 4096;

/** The keys of one table prefix. */
class PrefixGroup {
  readonly offsets = new OffsetList();
  /** Holds at least those of the first `sortedCount` of `offsets` that have a value. Undefined until a read. */
  sorted: SortedKeys | undefined;
  private sortedCount = 0;
  /** No unsorted key among the first `comparedCount` of `offsets` is below this one. */
  private lowestUnsorted: Slice | undefined;
  private comparedCount = 0;

  constructor(
    readonly tablePrefix: Key,
    private readonly table: KeyTable,
  ) {}

  /** Sorts what a range with this end needs. A poll for due timers thus leaves new timers alone. */
  sortedBelow(end: Key): SortedKeys {
    const { table, offsets } = this;
    // Those before the last few are sorted in any case.
    this.comparedCount = Math.max(this.comparedCount, offsets.length - MAX_UNSORTED_KEYS);
    for (; this.comparedCount < offsets.length; this.comparedCount++) {
      const key = table.keyBytesAt(offsets.at(this.comparedCount));
      if (!this.lowestUnsorted || key.compare(this.lowestUnsorted) < 0) this.lowestUnsorted = key;
    }
    if (this.lowestUnsorted && this.lowestUnsorted.latin1() < end) this.lowestUnsorted = undefined;
    const count = offsets.length - (this.lowestUnsorted ? MAX_UNSORTED_KEYS : 0);
    this.sorted ??= new SortedKeys(table);
    for (; this.sortedCount < count; this.sortedCount++) {
      const offset = offsets.at(this.sortedCount);
      if (table.lengthAt(offset) !== REMOVED) this.sorted.add(offset);
    }
    return this.sorted;
  }
}

/**
 * The order of a table's keys, worked out only for table prefixes that somebody reads as a range.
 * Point records are written far more often than they are scanned, so most keys are sorted just once, at flush.
 */
export class KeyOrder {
  count = 0;
  private wasRead = false;
  private ungrouped: number[] = [];
  private readonly groups = new Map<number, PrefixGroup>();

  /** New keys are grouped by table prefix `groupSize` at a time, or when a range is read. */
  constructor(
    private readonly table: KeyTable,
    private readonly groupSize = GROUP_KEYS,
  ) {}

  /** The key must be new. */
  add(offset: number): void {
    this.count++;
    if (this.ungrouped.push(offset) >= this.groupSize) this.group();
  }

  /** Call it for a known key that was removed, and has a value again. */
  restore(offset: number): void {
    if (this.wasRead) this.groups.get(tablePrefixIn(this.table.keyBytesAt(offset)))?.sorted?.add(offset);
  }

  hasKeysIn(tablePrefix: number): boolean {
    this.group();
    return this.groups.has(tablePrefix);
  }

  /** Yields the range's keys that have a value, each with the value where it lies. Call `hasKeysIn` first. */
  read(range: KeyRange): Iterator<[Key, Slice], void> {
    this.wasRead = true;
    return (this.groups.get(tablePrefixOf(range.from)) as PrefixGroup).sortedBelow(range.to).read(range);
  }

  /** Yields every key's offset once, in runs of at most `maxKeys`, one table prefix after another. */
  *runs(maxKeys = RUN_KEYS): Generator<Int32Array, void> {
    this.group();
    for (const { offsets } of [...this.groups.values()].sort((a, b) =>
      a.tablePrefix < b.tablePrefix ? -1 : 1,
    )) {
      for (let start = 0; start < offsets.length; start += maxKeys)
        yield offsets.part(start, start + maxKeys);
    }
  }

  private group(): void {
    if (this.ungrouped.length === 0) return;
    for (const offset of this.ungrouped) {
      const number = tablePrefixIn(this.table.keyBytesAt(offset));
      let group = this.groups.get(number);
      if (!group) {
        group = new PrefixGroup(this.table.keyBytesAt(offset).upTo(TABLE_PREFIX_BYTES).latin1(), this.table);
        this.groups.set(number, group);
      }
      group.offsets.push(offset);
    }
    this.ungrouped = [];
  }
}
