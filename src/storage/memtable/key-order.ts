import { createRequire } from 'node:module';
import { type Key, type KeyRange, PARTITION_BYTES, partitionOfKey } from '../key-value.js';
import type { KeyTable } from './key-table.js';

// Node and vitest disagree on what the default import of this CommonJS package is.
const { default: BTree } = createRequire(import.meta.url)('sorted-btree') as typeof import('sorted-btree');
type KeyTree = InstanceType<typeof BTree<Key, undefined>>;

/** How many keys are sorted in one go, which keeps the thread for two or three milliseconds. */
const RUN_KEYS = 8192;

interface Placed {
  readonly key: Key;
  readonly place: number;
}

interface Partition {
  /** What its keys start with. */
  readonly key: Key;
  readonly places: number[];
  /** Of the first `seen` of `places`, all that have a value, and some that had one. */
  tree: KeyTree | undefined;
  seen: number;
  /** The place of the highest key that the tree lacks. */
  lastLeftOut: number | undefined;
}

/**
 * The order of a table's keys, worked out only for partitions that somebody reads as a range.
 * Point records are written far more often than they are scanned, so most keys are sorted just once, at flush.
 */
export class KeyOrder {
  private ungrouped: number[] = [];
  private readonly partitions = new Map<number, Partition>();

  /** Keys are dealt out to their partitions `groupSize` at a time, or when a range is read. */
  constructor(
    private readonly table: KeyTable,
    private readonly groupSize: number,
  ) {}

  /** The key must be new. */
  add(place: number): void {
    if (this.ungrouped.push(place) >= this.groupSize) this.group();
  }

  /** For a key that was removed, and has a value again. */
  revive(key: Key): void {
    this.partitions.get(partitionOfKey(key))?.tree?.set(key, undefined);
  }

  hasKeysIn(partition: number): boolean {
    this.group();
    return this.partitions.has(partition);
  }

  /** `keys` leaves out some that were removed, though none above `lastLeftOut`. Cleanup makes very many, and needs none. */
  range(range: KeyRange): { keys: Iterator<Key, void>; lastLeftOut: Key } {
    const { tree, lastLeftOut } = this.sorted(partitionOfKey(range.from)) ?? {};
    return {
      keys: keysIn(tree, range),
      lastLeftOut: lastLeftOut === undefined ? '' : this.table.keyOf(lastLeftOut),
    };
  }

  /** Every key once, in sorted runs, partition by partition. */
  *runs(): Generator<Placed[], void> {
    this.group();
    for (const { places } of [...this.partitions.values()].sort(byKey)) {
      for (let start = 0; start < places.length; start += RUN_KEYS) {
        yield places
          .slice(start, start + RUN_KEYS)
          .map((place) => ({ key: this.table.keyOf(place), place }))
          .sort(byKey);
      }
    }
  }

  private group(): void {
    if (this.ungrouped.length === 0) return;
    for (const place of this.ungrouped) {
      const number = this.table.partitionOf(place);
      const partition = this.partitions.get(number);
      if (partition) partition.places.push(place);
      else
        this.partitions.set(number, {
          key: this.table.keyOf(place).slice(0, PARTITION_BYTES),
          places: [place],
          tree: undefined,
          seen: 0,
          lastLeftOut: undefined,
        });
    }
    this.ungrouped = [];
  }

  private sorted(number: number): Partition | undefined {
    this.group();
    const partition = this.partitions.get(number);
    if (!partition) return undefined;
    const { table } = this;
    partition.tree ??= new BTree<Key, undefined>(undefined, compareKeys);
    for (const { places, tree } = partition; partition.seen < places.length; partition.seen++) {
      const place = places[partition.seen] as number;
      if (!table.isRemoved(place)) tree.set(table.keyOf(place), undefined);
      else if (table.compareKeys(place, table, partition.lastLeftOut ?? place) >= 0)
        partition.lastLeftOut = place;
    }
    return partition;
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
