import { createRequire } from 'node:module';
import { type Key, type KeyRange, TABLE_PREFIX_BYTES, tablePrefixOf } from '../key-value.js';
import type { KeyTable } from './key-table.js';

// Node and vitest disagree on what the default import of this CommonJS package is.
const { default: BTree } = createRequire(import.meta.url)('sorted-btree') as typeof import('sorted-btree');
type KeyTree = InstanceType<typeof BTree<Key, undefined>>;

/** How many keys are sorted at a time. Sorting them blocks the thread for two or three milliseconds. */
const RUN_KEYS = 8192;

interface KeyAtOffset {
  readonly key: Key;
  readonly offset: number;
}

interface PrefixGroup {
  /** The table prefix that the group's keys start with. */
  readonly key: Key;
  readonly offsets: number[];
  /** The sorted keys among the first `seen` of `offsets`: all that have a value, and some since removed. */
  tree: KeyTree | undefined;
  seen: number;
  /** The offset of the highest key that was left out of `tree` because it was removed. */
  lastLeftOut: number | undefined;
}

/**
 * The order of a KeyTable's keys, computed only for table prefixes that are read as a range. Point records
 * are written far more often than they are scanned, so most keys are sorted just once, at flush.
 */
export class KeyOrder {
  private ungrouped: number[] = [];
  private readonly groups = new Map<number, PrefixGroup>();

  /** New keys are grouped by table prefix once `groupSize` of them have gathered, or when a range is read. */
  constructor(
    private readonly table: KeyTable,
    private readonly groupSize: number,
  ) {}

  /** Registers a key that is new to the table. */
  add(offset: number): void {
    if (this.ungrouped.push(offset) >= this.groupSize) this.group();
  }

  /** Registers a key that was removed, and has a value again. */
  revive(key: Key): void {
    this.groups.get(tablePrefixOf(key))?.tree?.set(key, undefined);
  }

  hasKeysIn(group: number): boolean {
    this.group();
    return this.groups.has(group);
  }

  /**
   * Returns the range's keys in order. Removed keys up to `lastLeftOut` may be missing, so the caller must
   * look those up in the table. Cleanup removes very many keys, and sorting them would be wasted work.
   */
  range(range: KeyRange): { keys: Iterator<Key, void>; lastLeftOut: Key } {
    const { tree, lastLeftOut } = this.sorted(tablePrefixOf(range.from)) ?? {};
    return {
      keys: keysIn(tree, range),
      lastLeftOut: lastLeftOut === undefined ? '' : this.table.keyOf(lastLeftOut),
    };
  }

  /** Yields every key once, in sorted runs, one table prefix after another. Runs of one prefix may overlap. */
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
      else
        this.groups.set(number, {
          key: this.table.keyOf(offset).slice(0, TABLE_PREFIX_BYTES),
          offsets: [offset],
          tree: undefined,
          seen: 0,
          lastLeftOut: undefined,
        });
    }
    this.ungrouped = [];
  }

  private sorted(number: number): PrefixGroup | undefined {
    this.group();
    const group = this.groups.get(number);
    if (!group) return undefined;
    const { table } = this;
    group.tree ??= new BTree<Key, undefined>(undefined, compareKeys);
    for (const { offsets, tree } = group; group.seen < offsets.length; group.seen++) {
      const offset = offsets[group.seen] as number;
      if (!table.isRemoved(offset)) tree.set(table.keyOf(offset), undefined);
      else if (table.compareKeys(offset, table, group.lastLeftOut ?? offset) >= 0) group.lastLeftOut = offset;
    }
    return group;
  }
}

function* keysIn(tree: KeyTree | undefined, { from, to, reverse }: KeyRange): Generator<Key, void> {
  if (!tree) return;
  for (const [key] of reverse ? tree.entriesReversed(to, undefined, true) : tree.entries(from)) {
    if (key < from || key >= to) return;
    yield key;
  }
}

function byKey(a: { key: Key }, b: { key: Key }): number {
  return a.key < b.key ? -1 : 1;
}

function compareKeys(a: Key, b: Key): number {
  return a < b ? -1 : a === b ? 0 : 1;
}
