import { createRequire } from 'node:module';
import { type Key, type KeyRange, PARTITION_BYTES } from './key-value.js';

// Node and vitest disagree on what the default import of this CommonJS package is.
const { default: BTree } = createRequire(import.meta.url)('sorted-btree') as typeof import('sorted-btree');
type KeyTree = InstanceType<typeof BTree<Key, undefined>>;

/** How many keys are grouped or sorted in one go, which keeps the thread for a millisecond or two. */
const SLICE_KEYS = 4096;

/** How the owner of the keys holds them: as strings, or as places in memory of its own. */
export interface KeyRefs<Ref> {
  keyOf(ref: Ref): Key;
  partitionOf(ref: Ref): number;
}

interface Partition<Ref> {
  readonly prefix: Key;
  readonly refs: Ref[];
  /** Holds the first `tree.size` of `refs`. */
  tree: KeyTree | undefined;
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
    if (this.ungrouped.push(ref) >= SLICE_KEYS) this.group();
  }

  hasKeysIn(partition: number): boolean {
    this.group();
    return this.partitions.has(partition);
  }

  *range({ from, to, reverse }: KeyRange): Generator<Key, void> {
    const tree = this.treeOf(partitionOfKey(from));
    if (!tree) return;
    for (const [key] of reverse ? tree.entriesReversed(to, undefined, true) : tree.entries(from)) {
      if (key < from || key >= to) return;
      yield key;
    }
  }

  /** Every key once, in sorted runs, partition by partition. */
  *runs(): Generator<Key[], void> {
    this.group();
    for (const { refs, tree } of [...this.partitions.values()].sort((a, b) =>
      compareKeys(a.prefix, b.prefix),
    )) {
      if (tree) yield tree.keysArray();
      for (let start = tree?.size ?? 0; start < refs.length; start += SLICE_KEYS * 2) {
        yield refs
          .slice(start, start + SLICE_KEYS * 2)
          .map((ref) => this.keys.keyOf(ref))
          .sort();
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
          prefix: this.keys.keyOf(ref).slice(0, PARTITION_BYTES),
          refs: [ref],
          tree: undefined,
        });
    }
    this.ungrouped = [];
  }

  private treeOf(number: number): KeyTree | undefined {
    this.group();
    const partition = this.partitions.get(number);
    if (!partition) return undefined;
    partition.tree ??= new BTree<Key, undefined>(undefined, compareKeys);
    const { refs, tree } = partition;
    for (let next = tree.size; next < refs.length; next++)
      tree.set(this.keys.keyOf(refs[next] as Ref), undefined);
    return tree;
  }
}

function compareKeys(a: Key, b: Key): number {
  return a < b ? -1 : a === b ? 0 : 1;
}
