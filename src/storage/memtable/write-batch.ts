import { MIB } from '../../base/limits.js';
import type { PendingWrites } from '../key-value.js';
import { type Key, NOTHING, type Reader, type Write } from '../key-value.js';
import { Overlay } from './overlay.js';

/** About what a write takes besides its key and value. */
const WRITE_OVERHEAD_BYTES = 64;
/** Most transactions end before this, and never need their keys in order. */
const GROUP_KEYS = 16_384;
const TOLERATED_STALE_BYTES = MIB;

/** Writes that nobody else sees until the engine commits them. Dropping it is the rollback. */
export class WriteBatch extends Overlay implements PendingWrites {
  sizeBytes = 0;
  writeCount = 0;
  /** Of its keys in `table`, in the order of their first writes. */
  offsets: number[] = [];
  /** Of values that were replaced, which the table still holds. */
  private staleBytes = 0;

  /** For writes that rest on no read. */
  static of(writes: Iterable<Write>): WriteBatch {
    const transaction = new WriteBatch(NOTHING);
    for (const [key, value] of writes) transaction.record(transaction.table.offsetOf(key), value);
    return transaction;
  }

  constructor(base: Reader) {
    super(base, GROUP_KEYS);
  }

  get keyCount(): number {
    return this.offsets.length;
  }

  *keys(): Generator<Key, void> {
    for (const offset of this.offsets) yield this.table.keyOf(offset);
  }

  /** The latest write of each key. */
  *writes(): Generator<Write, void> {
    for (const offset of this.offsets) yield [this.table.keyOf(offset), this.table.valueAt(offset)];
  }

  protected count(offset: number, value: Buffer | null, replacedBytes: number | null | undefined): void {
    this.writeCount++;
    this.sizeBytes += (value?.length ?? 0) - (replacedBytes ?? 0);
    if (replacedBytes === undefined) {
      this.sizeBytes += this.table.keyLengthAt(offset) + WRITE_OVERHEAD_BYTES;
      this.offsets.push(offset);
    } else if (replacedBytes) {
      this.staleBytes += replacedBytes + WRITE_OVERHEAD_BYTES;
      if (this.staleBytes > this.sizeBytes + TOLERATED_STALE_BYTES) this.dropStale();
    }
  }

  /** Without this, writing one key over and over would take memory that no limit sees. */
  private dropStale(): void {
    this.offsets = this.rebuild(this.offsets);
    this.staleBytes = 0;
  }
}
