import { KeyOrder } from './key-order.js';
import { KeyTable } from './key-table.js';
import type { Key, Write } from './key-value.js';
import { Overlay } from './overlay.js';

/** Committed writes that LMDB does not have yet. Keys are at least a partition long. */
export class WriteBuffer extends Overlay {
  private readonly table = new KeyTable();
  protected readonly order = new KeyOrder(this.table);
  /** Stands for a key's place in the order and, when it is written again, for what the journal grows by. */
  private keyBytes = 0;

  /** Grows with every write, as the journal does, so that a few hot keys cause flushes too. */
  get sizeBytes(): number {
    return this.table.sizeBytes + this.keyBytes;
  }

  /** The latest write of each key, in sorted runs. */
  *sortedWrites(): Generator<Write, void> {
    for (const run of this.order.runs()) {
      for (const { key, ref } of run) yield [key, this.table.valueAt(ref)];
    }
  }

  protected written(key: Key): Buffer | null | undefined {
    return this.table.get(key);
  }

  protected record(key: Key, value: Buffer | null): void {
    const place = this.table.set(key, value);
    if (place === 'revived') this.order.revive(key);
    else if (place !== undefined) this.order.add(place);
    this.keyBytes += key.length;
  }
}
