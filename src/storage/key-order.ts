import { createRequire } from 'node:module';
import { type Key, type KeyRange, PARTITION_BYTES } from './key-value.js';

// Node and vitest disagree on what the default import of this CommonJS package is.
const { default: BTree } = createRequire(import.meta.url)('sorted-btree') as typeof import('sorted-btree');
type KeyTree = InstanceType<typeof BTree<Key, undefined>>;

/** How many keys are grouped or sorted in one go, which keeps the thread for a millisecond or two. */
const SLICE_KEYS = 4096;

interface Partition {
  readonly keys: Key[];
  /** Holds the first `tree.size` of `keys`. */
  tree: KeyTree | undefined;
}

/**
 * The order of a growing set of keys, worked out only for partitions that somebody reads as a range.
 * Point records are written far more often than they are scanned, so most keys are sorted just once, at flush.
 */
export class KeyOrder {
  private ungrouped: Key[] = [];
  private readonly partitions = new Map<Key, Partition>();

  /** The key must be new. */
  add(key: Key): void {
    if (this.ungrouped.push(key) >= SLICE_KEYS) this.group();
  }

  *range({ from, to, reverse }: KeyRange): Generator<Key, void> {
    const tree = this.treeOf(from.slice(0, PARTITION_BYTES));
    if (!tree) return;
    for (const [key] of reverse ? tree.entriesReversed(to, undefined, true) : tree.entries(from)) {
      if (key < from || key >= to) return;
      yield key;
    }
  }

  /** Every key once, in sorted runs, partition by partition. */
  *runs(): Generator<Key[], void> {
    this.group();
    for (const [, { keys, tree }] of [...this.partitions].sort(([a], [b]) => compareKeys(a, b))) {
      const inOrder = tree?.size === keys.length ? tree.keysArray() : keys;
      for (let start = 0; start < inOrder.length; start += SLICE_KEYS * 2) {
        yield inOrder.slice(start, start + SLICE_KEYS * 2).sort();
      }
    }
  }

  private group(): void {
    if (this.ungrouped.length === 0) return;
    for (const key of this.ungrouped) {
      const prefix = key.slice(0, PARTITION_BYTES);
      const partition = this.partitions.get(prefix);
      if (partition) partition.keys.push(key);
      else this.partitions.set(prefix, { keys: [key], tree: undefined });
    }
    this.ungrouped = [];
  }

  private treeOf(prefix: Key): KeyTree | undefined {
    this.group();
    const partition = this.partitions.get(prefix);
    if (!partition) return undefined;
    partition.tree ??= new BTree<Key, undefined>(undefined, compareKeys);
    const { keys, tree } = partition;
    for (const key of keys.slice(tree.size)) tree.set(key, undefined);
    return tree;
  }
}

function compareKeys(a: Key, b: Key): number {
  return a < b ? -1 : a === b ? 0 : 1;
}
