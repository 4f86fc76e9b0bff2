import { MIB } from '../../base/limits.js';
import type { Slice } from '../../base/slices/slice.js';
import type { HashedKey } from '../hashed-key.js';
import type { PendingWrites } from '../key-value.js';
import { type Key, type Layer, NOTHING, type Write } from '../key-value.js';
import { Overlay } from './overlay.js';

/** The approximate memory that a write takes besides its key and value. */
const WRITE_OVERHEAD_BYTES = 64;
/** Most batches stay below this many keys, and so never pay for grouping them. */
const GROUP_KEYS = 16_384;
const TOLERATED_STALE_BYTES = MIB;
const MAX_REMEMBERED_BYTES = 512;

/** Writes that no other reader sees until the engine commits them. To roll back, drop the batch. */
export class WriteBatch extends Overlay implements PendingWrites {
  sizeBytes = 0;
  writeCount = 0;
  /** The offsets of the batch's keys in `table`, in the order of their first writes. */
  offsets: number[] = [];
  /** The size of replaced values that the table still holds. */
  private staleBytes = 0;

  /** Builds a batch with no base, for writes that depend on no read. */
  static of(writes: Iterable<Write>): WriteBatch {
    const batch = new WriteBatch(NOTHING);
    batch.apply(writes);
    return batch;
  }

  constructor(base: Layer) {
    super(base, GROUP_KEYS);
  }

  /** Spares later reads with this very key object their search of the base, which has left the processor's cache by then. */
  remember(key: HashedKey): void {
    if (key.rememberedBy === this) return;
    const value = this.base.find(key);
    if (value && value.length > MAX_REMEMBERED_BYTES) return;
    key.remembered = value?.copy();
    key.rememberedBy = this;
  }

  protected override findInBase(key: HashedKey): Slice | undefined {
    return key.rememberedBy === this ? key.remembered : this.base.find(key);
  }

  *keys(): Generator<Key, void> {
    for (const offset of this.offsets) yield this.table.keyBytesAt(offset).latin1();
  }

  /** The latest write of each key. */
  *writes(): Generator<Write, void> {
    for (const offset of this.offsets) yield [this.table.keyAt(offset), this.table.valueAt(offset)];
  }

  /** Gives the batch's memory to later batches. Nobody may use the batch afterwards. */
  release(): void {
    this.table.release();
  }

  protected override record(key: HashedKey, sizeBytes: number, isNew: boolean): number {
    if (this.staleBytes > this.sizeBytes + TOLERATED_STALE_BYTES) this.dropStale();
    this.writeCount++;
    return super.record(key, sizeBytes, isNew);
  }

  protected override add(key: HashedKey, sizeBytes: number, isNew: boolean): number {
    const offset = super.add(key, sizeBytes, isNew);
    this.sizeBytes += key.bytes.length + Math.max(0, sizeBytes) + WRITE_OVERHEAD_BYTES;
    this.offsets.push(offset);
    return offset;
  }

  protected override rewrite(offset: number, sizeBytes: number): number {
    const replacedBytes = super.rewrite(offset, sizeBytes);
    this.sizeBytes += Math.max(0, sizeBytes) - Math.max(0, replacedBytes);
    if (replacedBytes > 0 && replacedBytes !== sizeBytes)
      this.staleBytes += replacedBytes + WRITE_OVERHEAD_BYTES;
    return replacedBytes;
  }

  /** Frees replaced values. Otherwise, rewriting one key would take memory that `sizeBytes` does not count. */
  private dropStale(): void {
    this.offsets = this.rebuild(this.offsets);
    this.staleBytes = 0;
  }
}
