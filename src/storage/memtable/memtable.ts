// Writes held in memory. An Overlay (overlay.ts) lays puts and removals over a base reader. It keeps them in
// a hash table (key-table.ts, hash-slots.ts), and sorts keys only on demand (key-order.ts). There are two
// kinds: a transaction writes to a WriteBatch (write-batch.ts), and its commit copies that batch into the
// Memtable, or write buffer, which holds it until a flush to LMDB.
import type { Reader, Write } from '../key-value.js';
import type { KeyTable } from './key-table.js';
import { Overlay } from './overlay.js';

/** New keys are grouped in batches small enough to be in the processor's cache still. */
const GROUP_KEYS = 256;

/** Committed writes that LMDB does not have yet. Keys are at least a table prefix long. */
export class Memtable extends Overlay {
  /**
   * The key lengths of all writes. A key's first write stands for its entry in the key order, and a repeated
   * write for the journal's growth.
   */
  private keyBytes = 0;

  constructor(base: Reader) {
    super(base, GROUP_KEYS);
  }

  /** Grows with every write, as the journal does, so that a few hot keys cause flushes too. */
  get sizeBytes(): number {
    return this.table.sizeBytes + this.keyBytes;
  }

  /** Copies the write of the key at `offset` in `source` into this buffer. */
  adopt(source: KeyTable, offset: number, value: Buffer | null): void {
    this.record(this.table.offsetOfSame(source, offset), value);
  }

  /** Yields the latest write of each key, in sorted runs. */
  *sortedWrites(): Generator<Write, void> {
    for (const run of this.order.runs()) {
      for (const { key, offset } of run) yield [key, this.table.valueAt(offset)];
    }
  }

  protected count(offset: number): void {
    this.keyBytes += this.table.keyLengthAt(offset);
  }
}
