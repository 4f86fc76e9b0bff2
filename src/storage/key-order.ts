import { createRequire } from 'node:module';
import { type Key, type KeyRange, PARTITION_BYTES } from './key-value.js';

// Node and vitest disagree on what the default import of this CommonJS package is.
const { default: BTree } = createRequire(import.meta.url)('sorted-btree') as typeof import('sorted-btree');
type KeyTree = InstanceType<typeof BTree<Key, undefined>>;

/** How many keys are grouped in one go: few enough to be in the processor's cache still. */
const GROUP_KEYS = 256;
/** How many are sorted in one go, which keeps the thread for two or three milliseconds. */
const RUN_KEYS = 8192;

/** How the owner of the keys holds them: as strings, or as places in memory of its own. */
export interface KeyRefs<Ref> {
  keyOf(ref: Ref): Key;
  partitionOf(ref: Ref): number;
  isRemoved(ref: Ref): boolean;
}

interface Keyed<Ref> {
  readonly key: Key;
  readonly ref: Ref;
}

interface Partition<Ref> {
  /** What its keys start with. */
  readonly key: Key;
  readonly refs: Ref[];
  /** Of the first `seen` of `refs`, all that have a value, and some that had one. */
  tree: KeyTree | undefined;
  seen: number;
  hasLeftOut: boolean;
}

/** A partition's six bytes as a number, arranged so that it is usually a small integer. */
export function partitionNumber(table: number, id: number, part: number): number {
  return (id * 256 + table) * 256 + part;
}

export function partitionOfKey(key: Key): number {
  const id =
    ((key.charCodeAt(1) << 24) | (key.charCodeAt(2) << 16) | (key.charCodeAt(3) << 8) | key.charCodeAt(4)) >>>
    0;
  return partitionNumber(key.charCodeAt(0), id, key.charCodeAt(5));
}

/**
 * The order of a growing set of keys, worked out only for partitions that somebody reads as a range.
 * Point records are written far more often than they are scanned, so most keys are sorted just once, at flush.
 */
export class KeyOrder<Ref> {
  private ungrouped: Ref[] = [];
  private readonly partitions = new Map<number, Partition<Ref>>();

  constructor(private readonly keys: KeyRefs<Ref>) {}

  /** The key must be new. */
  add(ref: Ref): void {
    if (this.ungrouped.push(ref) >= GROUP_KEYS) this.group();
  }

  /** For a key that was removed, and has a value again. */
  revive(key: Key): void {
    this.partitions.get(partitionOfKey(key))?.tree?.set(key, undefined);
  }

  /** Whether `range` leaves out some of the partition's removed keys. Cleanup makes very many, and needs none. */
  leavesOutRemovals(partition: number): boolean {
    return this.sorted(partition)?.hasLeftOut ?? false;
  }

  hasKeysIn(partition: number): boolean {
    this.group();
    return this.partitions.has(partition);
  }

  *range({ from, to, reverse }: KeyRange): Generator<Key, void> {
    const tree = this.sorted(partitionOfKey(from))?.tree;
    if (!tree) return;
    for (const [key] of reverse ? tree.entriesReversed(to, undefined, true) : tree.entries(from)) {
      if (key < from || key >= to) return;
      yield key;
    }
  }

  /** Every key once, in sorted runs, partition by partition. */
  *runs(): Generator<Keyed<Ref>[], void> {
    this.group();
    for (const { refs } of [...this.partitions.values()].sort(byKey)) {
      for (let start = 0; start < refs.length; start += RUN_KEYS) {
        yield refs
          .slice(start, start + RUN_KEYS)
          .map((ref) => ({ key: this.keys.keyOf(ref), ref }))
          .sort(byKey);
      }
    }
  }

  private group(): void {
    if (this.ungrouped.length === 0) return;
    for (const ref of this.ungrouped) {
      const number = this.keys.partitionOf(ref);
      const partition = this.partitions.get(number);
      if (partition) partition.refs.push(ref);
      else
        this.partitions.set(number, {
          key: this.keys.keyOf(ref).slice(0, PARTITION_BYTES),
          refs: [ref],
          tree: undefined,
          seen: 0,
          hasLeftOut: false,
        });
    }
    this.ungrouped = [];
  }

  private sorted(number: number): Partition<Ref> | undefined {
    this.group();
    const partition = this.partitions.get(number);
    if (!partition) return undefined;
    partition.tree ??= new BTree<Key, undefined>(undefined, compareKeys);
    for (const { refs, tree } = partition; partition.seen < refs.length; partition.seen++) {
      const ref = refs[partition.seen] as Ref;
      if (this.keys.isRemoved(ref)) partition.hasLeftOut = true;
      else tree.set(this.keys.keyOf(ref), undefined);
    }
    return partition;
  }
}

function byKey(a: { key: Key }, b: { key: Key }): number {
  return a.key < b.key ? -1 : 1;
}

function compareKeys(a: Key, b: Key): number {
  return a < b ? -1 : a === b ? 0 : 1;
}
