import type { Reader, Write } from '../key-value.js';
import type { KeyTable } from './key-table.js';
import { Overlay } from './overlay.js';

/** Few enough to be in the processor's cache still. */
const GROUP_KEYS = 256;

/** Committed writes that LMDB does not have yet. Keys are at least a table prefix long. */
export class Memtable extends Overlay {
  /** Stands for a key's offset in the order and, when it is written again, for what the journal grows by. */
  private keyBytes = 0;

  constructor(base: Reader) {
    super(base, GROUP_KEYS);
  }

  /** Grows with every write, as the journal does, so that a few hot keys cause flushes too. */
  get sizeBytes(): number {
    return this.table.sizeBytes + this.keyBytes;
  }

  /** Takes over the write of the key at that offset of another table. */
  adopt(source: KeyTable, offset: number, value: Buffer | null): void {
    this.record(this.table.offsetOfSame(source, offset), value);
  }

  /** The latest write of each key, in sorted runs. */
  *sortedWrites(): Generator<Write, void> {
    for (const run of this.order.runs()) {
      for (const { key, offset } of run) yield [key, this.table.valueAt(offset)];
    }
  }

  protected count(offset: number): void {
    this.keyBytes += this.table.keyLengthAt(offset);
  }
}
