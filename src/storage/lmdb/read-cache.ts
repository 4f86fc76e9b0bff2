import { KIB, MIB } from '../../base/limits.js';
import type { Slice } from '../../base/slice.js';
import type { Key, KeyRange, Layer, Pair } from '../key-value.js';
import { KeyTable } from '../memtable/key-table.js';

/** Enough for the keys of requests in flight. A much larger cache would be as slow to search as LMDB. */
const BUDGET_BYTES = 4 * MIB;
const MAX_VALUE_BYTES = 2 * KIB;

/** Bounds the read caches of all stores together, by emptying them all when they are full. */
export class ReadBudget {
  private readonly inUse = new Set<ReadCache>();
  private usedBytes = 0;
  isBypassed = false;

  /** Runs synchronous work without the caches. Work that reads each key once would only evict useful ones. */
  bypassing<T>(work: () => T): T {
    this.isBypassed = true;
    try {
      return work();
    } finally {
      this.isBypassed = false;
    }
  }

  grew(cache: ReadCache, sizeBytes: number): void {
    this.inUse.add(cache);
    this.usedBytes += sizeBytes;
    if (this.usedBytes < BUDGET_BYTES) return;
    for (const each of this.inUse) each.empty();
    this.inUse.clear();
    this.usedBytes = 0;
  }
}

/**
 * Caches recent reads, misses included, of a base that does not change. It pays off because a worker reads a
 * key and then writes it, and the write needs the old entry again.
 */
export class ReadCache implements Layer {
  private table = new KeyTable();

  constructor(
    private readonly base: Layer,
    private readonly budget: ReadBudget,
  ) {}

  find(key: Key): Slice | undefined {
    if (this.budget.isBypassed) return this.base.find(key);
    const { table } = this;
    const known = table.find(key);
    if (known !== undefined) return known ?? undefined;
    const value = this.base.find(key);
    if (value && value.length > MAX_VALUE_BYTES) return value;
    const bytesBefore = table.sizeBytes;
    const offset = table.offsetOf(key);
    table.setAt(offset, value?.view() ?? null);
    if (table.sizeBytes > bytesBefore) this.budget.grew(this, table.sizeBytes - bytesBefore);
    return value;
  }

  range(range: KeyRange): Iterable<Pair> {
    return this.base.range(range);
  }

  empty(): void {
    this.table = new KeyTable();
  }
}
