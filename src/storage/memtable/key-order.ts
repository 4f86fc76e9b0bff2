import { type Key, type KeyRange, TABLE_PREFIX_BYTES, tablePrefixOf } from '../key-value.js';
import type { KeyTable } from './key-table.js';
import { type KeyTree, newKeyTree } from './key-tree.js';

/** How many keys are sorted in one go, which keeps the thread for two or three milliseconds. */
const RUN_KEYS = 8192;

interface KeyAtOffset {
  readonly key: Key;
  readonly offset: number;
}

interface PrefixGroup {
  /** The table prefix. */
  readonly key: Key;
  readonly offsets: number[];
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

  /** Call it for a known key that has lost its value, or has one again. */
  update(offset: number): void {
    const { table } = this;
    const tree = this.groups.get(table.tablePrefixAt(offset))?.tree;
    if (table.isRemoved(offset)) tree?.delete(table.keyOf(offset));
    else tree?.set(table.keyOf(offset), offset);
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

  /** Yields every key once, in sorted runs, one table prefix after another. */
  *runs(): Generator<KeyAtOffset[], void> {
    this.group();
    for (const { offsets } of [...this.groups.values()].sort(byKey)) {
      for (let start = 0; start < offsets.length; start += RUN_KEYS) {
        yield offsets
          .slice(start, start + RUN_KEYS)
          .map((offset) => ({ key: this.table.keyOf(offset), offset }))
          .sort(byKey);
      }
    }
  }

  private group(): void {
    if (this.ungrouped.length === 0) return;
    for (const offset of this.ungrouped) {
      const number = this.table.tablePrefixAt(offset);
      const group = this.groups.get(number);
      if (group) group.offsets.push(offset);
      else {
        const key = this.table.keyOf(offset).slice(0, TABLE_PREFIX_BYTES);
        this.groups.set(number, { key, offsets: [offset], tree: undefined, seen: 0 });
      }
    }
    this.ungrouped = [];
  }

  /** The table prefix must have keys. */
  private treeOf(tablePrefix: number): KeyTree<number> {
    const group = this.groups.get(tablePrefix) as PrefixGroup;
    const { table } = this;
    group.tree ??= newKeyTree();
    for (const { offsets, tree } = group; group.seen < offsets.length; group.seen++) {
      const offset = offsets[group.seen] as number;
      if (!table.isRemoved(offset)) tree.set(table.keyOf(offset), offset);
    }
    return group.tree;
  }
}

function byKey(a: { key: Key }, b: { key: Key }): number {
  return a.key < b.key ? -1 : 1;
}
