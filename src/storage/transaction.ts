import { KeyOrder, type KeyRefs, partitionOfKey } from './key-order.js';
import type { Key } from './key-value.js';
import { Overlay } from './overlay.js';

/** About what the heap spends on a write besides its key and value. */
const WRITE_OVERHEAD_BYTES = 64;

const AS_STRINGS: KeyRefs<Key> = { keyOf: (key) => key, partitionOf: partitionOfKey };

/** Writes that nobody else sees until the engine commits them. Dropping it is the rollback. */
export class Transaction extends Overlay {
  readonly writes = new Map<Key, Buffer | null>();
  protected readonly order = new KeyOrder(AS_STRINGS);
  sizeBytes = 0;
  /** Counts every put and delete, repeated ones too. */
  writeCount = 0;

  protected written(key: Key): Buffer | null | undefined {
    return this.writes.get(key);
  }

  protected record(key: Key, value: Buffer | null): void {
    const previous = this.writes.get(key);
    this.writes.set(key, value);
    this.writeCount++;
    this.sizeBytes += (value?.length ?? 0) - (previous?.length ?? 0);
    if (previous !== undefined) return;
    this.sizeBytes += key.length + WRITE_OVERHEAD_BYTES;
    this.order.add(key);
  }
}
