import type { Slice } from '../../base/slices/slice.js';
import type { HashedKey } from '../hashed-key.js';
import type { KeyRange, Layer, Pair } from '../key-value.js';
import type { KeyTable } from './key-table.js';
import type { Memtable } from './memtable.js';

/**
 * Keeps flushed writes in memory for as long as there is room, so that a flush does not send the next read of
 * each key to LMDB. It holds nothing that the base lacks, and so can be evicted at any time.
 */
export class FlushedTable<Base extends Layer> implements Layer {
  table: KeyTable | undefined;

  constructor(public base: Base) {}

  get sizeBytes(): number {
    return this.table?.sizeBytes ?? 0;
  }

  find(key: HashedKey): Slice | undefined {
    const value = this.table?.find(key);
    return value === undefined ? this.base.find(key) : (value ?? undefined);
  }

  range(range: KeyRange): Iterable<Pair> {
    return this.base.range(range);
  }

  /** Repeats a write of a flush: that of the key at this offset of the table. Call `endFlush` after the last. */
  follow(source: KeyTable, offset: number): void {
    this.table?.set(source.keyAt(offset), source.valueAt(offset));
  }

  /** Takes over the memtable's table if this one is empty. Nobody may read the memtable afterwards. */
  endFlush(frozen: Memtable): void {
    if (this.table) frozen.table.release();
    else this.table = frozen.table;
  }

  evict(): void {
    this.table?.release();
    this.table = undefined;
  }
}
