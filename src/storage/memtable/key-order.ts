import { type Key, type KeyRange, TABLE_PREFIX_BYTES, tablePrefixIn, tablePrefixOf } from '../key-value.js';
import { type KeyTable, REMOVED } from './key-table.js';
import { type KeyTree, newKeyTree } from './key-tree.js';
import { OffsetList } from './offset-list.js';

/**
 * How many keys are sorted in one go, which keeps the thread for some five milliseconds. It is about a shard's part of
 * a full buffer, since each run of a shard rewrites pages all over it.
 */
const RUN_KEYS = 20_000;

interface PrefixGroup {
  /** The table prefix. */
  readonly key: Key;
  readonly offsets: OffsetList;
  /** Those of the first `seen` of `offsets` that have a value. */
  tree: KeyTree<number> | undefined;
  seen: number;
}

/**
 * The order of a table's keys, worked out only for table prefixes that somebody reads as a range.
 * Point records are written far more often than they are scanned, so most keys are sorted just once, at flush.
 */
export class KeyOrder {
  count = 0;
  private hasTrees = false;
  private ungrouped: number[] = [];
  private readonly groups = new Map<number, PrefixGroup>();

  /** New keys are grouped by table prefix `groupSize` at a time, or when a range is read. */
  constructor(
    private readonly table: KeyTable,
    private readonly groupSize: number,
  ) {}

  /** The key must be new. */
  add(offset: number): void {
    this.count++;
    if (this.ungrouped.push(offset) >= this.groupSize) this.group();
  }

  /** Call it for a known key that loses its value, or gets one again. */
  update(offset: number, hasValue: boolean): void {
    if (!this.hasTrees) return;
    const key = this.table.keyBytesAt(offset);
    const tree = this.groups.get(tablePrefixIn(key))?.tree;
    if (hasValue) tree?.set(key.latin1(), offset);
    else tree?.delete(key.latin1());
  }

  hasKeysIn(tablePrefix: number): boolean {
    this.group();
    return this.groups.has(tablePrefix);
  }

  /** Yields keys that have a value, with their offsets, from the range's start on. It may go past the range's end. */
  from({ from, to, reverse }: KeyRange): Iterator<[Key, number]> {
    const tree = this.treeOf(tablePrefixOf(from));
    return reverse ? tree.entriesReversed(to, undefined, true) : tree.entries(from);
  }

  /** Yields every key's offset once, in runs that are short enough to sort, one table prefix after another. */
  *runs(): Generator<Int32Array, void> {
    this.group();
    for (const { offsets } of [...this.groups.values()].sort((a, b) => (a.key < b.key ? -1 : 1))) {
      for (let start = 0; start < offsets.length; start += RUN_KEYS)
        yield offsets.part(start, start + RUN_KEYS);
    }
  }

  private group(): void {
    if (this.ungrouped.length === 0) return;
    for (const offset of this.ungrouped) {
      const number = tablePrefixIn(this.table.keyBytesAt(offset));
      let group = this.groups.get(number);
      if (!group) {
        const key = this.table.keyAt(offset).text.slice(0, TABLE_PREFIX_BYTES);
        group = { key, offsets: new OffsetList(), tree: undefined, seen: 0 };
        this.groups.set(number, group);
      }
      group.offsets.push(offset);
    }
    this.ungrouped = [];
  }

  /** The table prefix must have keys. */
  private treeOf(tablePrefix: number): KeyTree<number> {
    const group = this.groups.get(tablePrefix) as PrefixGroup;
    const { table } = this;
    group.tree ??= newKeyTree();
    this.hasTrees = true;
    if (group.seen === group.offsets.length) return group.tree;
    for (const offset of group.offsets.part(group.seen))
      if (table.lengthAt(offset) !== REMOVED) group.tree.set(table.keyBytesAt(offset).latin1(), offset);
    group.seen = group.offsets.length;
    return group.tree;
  }
}
