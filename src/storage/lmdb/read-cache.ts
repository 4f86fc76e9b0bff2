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

/** Enough for the keys of requests in flight, whose reads are followed by writes. */
const RECENT_BYTES = 4 * MIB;
/**
 * Small values have a table of their own, from which larger ones cannot push them. Collections' headers are among them:
 * each operation reads one, and few change it, so they seldom get into a write buffer.
 */
const SMALL_BYTES = 12 * MIB;
const MAX_SMALL_VALUE_BYTES = 32;
const MAX_VALUE_BYTES = 2 * KIB;
const LAST_KEY_OVERHEAD_BYTES = 512;

/** One of a cache's tables. */
class Part {
  table = new KeyTable();

  constructor(
    private readonly allowance: Allowance,
    private readonly onEmptied?: () => void,
  ) {}

  add(key: HashedKey, value: Slice | null): void {
    const { table } = this;
    const bytesBefore = table.sizeBytes;
    table.set(key, value);
    if (table.sizeBytes > bytesBefore) this.allowance.grew(this, table.sizeBytes - bytesBefore);
  }

  empty(): void {
    this.table = new KeyTable();
    this.onEmptied?.();
  }
}

/** Bounds one part of all stores' caches, by emptying them all when they are full. */
class Allowance {
  private readonly inUse = new Set<Part>();
  private usedBytes = 0;

  constructor(private readonly limitBytes: number) {}

  grew(part: Part, sizeBytes: number): void {
    this.inUse.add(part);
    this.usedBytes += sizeBytes;
    if (this.usedBytes < this.limitBytes) return;
    for (const each of this.inUse) each.empty();
    this.inUse.clear();
    this.usedBytes = 0;
  }
}

/** Bounds the read caches of all stores together. */
export class ReadBudget {
  readonly recent = new Allowance(RECENT_BYTES);
  readonly small = new Allowance(SMALL_BYTES);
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
}

/**
 * Caches recent reads, misses included, of a base that does not change. It pays off because a worker reads a
 * key and then writes it, and the write needs the old entry again.
 */
export class ReadCache implements Layer {
  private readonly recent: Part;
  private readonly small: Part;
  /** The base's last key under each table prefix that was read. */
  private readonly lastKeys = new Map<number, Slice>();

  constructor(
    private readonly base: Layer,
    private readonly budget: ReadBudget,
  ) {
    this.recent = new Part(budget.recent, () => this.lastKeys.clear());
    this.small = new Part(budget.small);
  }

  get tables(): KeyTable[] {
    return [this.small.table, this.recent.table];
  }

  find(key: HashedKey): Slice | undefined {
    if (this.isPastLastKey(key.bytes)) return undefined;
    if (this.budget.isBypassed) return this.base.find(key);
    const known = this.small.table.find(key) ?? this.recent.table.find(key);
    if (known !== undefined) return known ?? undefined;
    const value = this.base.find(key);
    if (value && value.length > MAX_VALUE_BYTES) return value;
    (value && value.length <= MAX_SMALL_VALUE_BYTES ? this.small : this.recent).add(key, value ?? null);
    return value;
  }

  range(range: KeyRange): Iterable<Pair> {
    return this.isPastLastKey(sliceOfLatin1(range.from)) ? [] : this.base.range(range);
  }

  /** New timers lie past all others, and a new state has no keys in the base, so this spares most misses. */
  private isPastLastKey(key: Slice): boolean {
    return key.compare(this.lastKeys.get(tablePrefixIn(key)) ?? this.loadLastKey(key)) > 0;
  }

  private loadLastKey(key: Slice): Slice {
    const [last] = this.base.range({ ...withPrefix(key.upTo(TABLE_PREFIX_BYTES).latin1()), reverse: true });
    const lastKey = last ? sliceOfLatin1(last[0]).detached() : EMPTY_SLICE;
    this.lastKeys.set(tablePrefixIn(key), lastKey);
    this.budget.recent.grew(this.recent, lastKey.length + LAST_KEY_OVERHEAD_BYTES);
    return lastKey;
  }
}
