// Writes held in memory. An Overlay (overlay.ts) lays puts and removals over a base reader. It keeps them in a hash
// table (key-table.ts, hash-slots.ts), and orders keys only on demand (key-order.ts): for ranges in sorted-keys.ts, and
// for a flush with radix-sort.ts. There are two kinds: a transaction writes to a WriteBatch (write-batch.ts), and its
// commit copies that batch into the Memtable, or write buffer, which holds it until a flush to LMDB. flushed-table.ts
// then keeps it for reads.

import { nextLoopTurn } from '../../base/concurrency/pacer.js';
import { HashedKey, type HashedWrite } from '../hashed-key.js';
import type { AnyKey, Layer } from '../key-value.js';
import { type KeyTable, PREFETCH_KEYS, REMOVED } from './key-table.js';
import { Overlay } from './overlay.js';

/** Looking at this many keys keeps the thread for about a millisecond. */
const SLICE_KEYS = 16_384;
const hashes = new Int32Array(PREFETCH_KEYS);

/**
 * The committed writes of one generation, which ends when its flush starts. Its table may be an earlier
 * generation's, and then holds flushed writes too. Keys are at least a table prefix long.
 */
export class Memtable extends Overlay {
  constructor(base: Layer, table?: KeyTable, generation?: number) {
    super(base, undefined, table, generation);
  }

  /** Returns the next generation, which goes on in the same table. So this one's values keep changing. */
  nextInPlace(): Memtable {
    return new Memtable(this, this.table, this.generation + 1);
  }

  /** Like `apply`, but faster for a large table. */
  replay(writes: Iterable<HashedWrite>): void {
    this.table.applyAll(writes, ([key, value]) => (value ? this.put(key, value) : this.delete(key)));
  }

  get sizeBytes(): number {
    return this.table.sizeBytes;
  }

  /** A key that the base lacks needs no record of its removal, and forgetting it keeps the hash table small. */
  override delete(key: AnyKey): void {
    const offset = this.remove(HashedKey.of(key));
    if (this.table.isNewAt(offset)) this.table.forgetAt(offset);
  }

  /** Copies the writes of the keys at these offsets of another table. */
  adopt(source: KeyTable, offsets: readonly number[]): void {
    for (let start = 0; start < offsets.length; start += PREFETCH_KEYS) {
      const count = Math.min(PREFETCH_KEYS, offsets.length - start);
      for (let index = 0; index < count; index++)
        hashes[index] = source.hashAt(offsets[start + index] as number);
      this.table.prefetch(hashes, count);
      for (let index = start; index < start + count; index++) {
        const offset = offsets[index] as number;
        const key = source.keyAt(offset);
        const sizeBytes = source.lengthAt(offset);
        const isNew = source.isNewAt(offset);
        if (sizeBytes !== REMOVED)
          this.reserve(key, sizeBytes, isNew).setBytes(0, source.presentValueAt(offset));
        else if (!isNew) this.delete(key);
      }
    }
  }

  /**
   * Returns the runs that a flush must write. It leaves out keys that were added and removed without
   * reaching the data file.
   */
  async runsToFlush(): Promise<Int32Array[]> {
    const { table } = this;
    const isNeeded = (offset: number): boolean =>
      !table.isNewAt(offset) || table.lengthAt(offset) !== REMOVED;
    if (!this.removedRuns) return [...this.order.runs()];
    const runs: Int32Array[] = [];
    let seenKeys = 0;
    for (const run of this.order.runs()) {
      runs.push(run.filter(isNeeded));
      seenKeys += run.length;
      if (seenKeys < SLICE_KEYS) continue;
      seenKeys = 0;
      await nextLoopTurn();
    }
    return runs;
  }

  /** Yields the writes of these runs, which the caller must store in the base. `onWrite` is called before each. */
  writesToFlush(runs: Iterable<Int32Array>, onWrite: (offset: number) => void): Iterable<HashedWrite> {
    const { table } = this;
    return this.sortedWrites(runs, (offset) => {
      // The base gets this value, so a later removal must reach the base too.
      if (table.lengthAt(offset) !== REMOVED) table.markOldAt(offset);
      onWrite(offset);
    });
  }
}
