import { sliceOfLatin1 } from '../../base/bytes.js';
import { KIB, MIB } from '../../base/limits.js';
import { EMPTY_SLICE, type Slice } from '../../base/slices/slice.js';
import type { HashedKey } from '../hashed-key.js';
import {
  type KeyRange,
  type Layer,
  type Pair,
  TABLE_PREFIX_BYTES,
  tablePrefixIn,
  withPrefix,
} from '../key-value.js';
import { KeyTable } from '../memtable/key-table.js';

/** Enough for the keys of requests in flight. A much larger cache would be as slow to search as LMDB. */
const BUDGET_BYTES = 4 * MIB;
const MAX_VALUE_BYTES = 2 * KIB;
const LAST_KEY_OVERHEAD_BYTES = 512;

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
  /** The base's last key under each table prefix that was read. */
  private readonly lastKeys = new Map<number, Slice>();

  constructor(
    private readonly base: Layer,
    private readonly budget: ReadBudget,
  ) {}

  find(key: HashedKey): Slice | undefined {
    if (this.isPastLastKey(key)) return undefined;
    if (this.budget.isBypassed) return this.base.find(key);
    const { table } = this;
    const known = table.find(key);
    if (known !== undefined) return known ?? undefined;
    const value = this.base.find(key);
    if (value && value.length > MAX_VALUE_BYTES) return value;
    const bytesBefore = table.sizeBytes;
    table.set(key, value ?? null);
    if (table.sizeBytes > bytesBefore) this.budget.grew(this, table.sizeBytes - bytesBefore);
    return value;
  }

  range(range: KeyRange): Iterable<Pair> {
    return this.base.range(range);
  }

  empty(): void {
    this.table = new KeyTable();
    this.lastKeys.clear();
  }

  /** New timers lie past all others, and a new state has no keys in the base, so this spares most misses. */
  private isPastLastKey(key: HashedKey): boolean {
    return key.bytes.compare(this.lastKeys.get(tablePrefixIn(key.bytes)) ?? this.loadLastKey(key)) > 0;
  }

  private loadLastKey(key: HashedKey): Slice {
    const [last] = this.base.range({ ...withPrefix(key.text.slice(0, TABLE_PREFIX_BYTES)), reverse: true });
    const lastKey = last ? sliceOfLatin1(last[0]).detached() : EMPTY_SLICE;
    this.lastKeys.set(tablePrefixIn(key.bytes), lastKey);
    this.budget.grew(this, lastKey.length + LAST_KEY_OVERHEAD_BYTES);
    return lastKey;
  }
}
