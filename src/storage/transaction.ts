import { KeyOrder, type KeyRefs, partitionOfKey } from './key-order.js';
import type { Key } from './key-value.js';
import { Overlay } from './overlay.js';

/** About what the heap spends on a write besides its key and value. */
const WRITE_OVERHEAD_BYTES = 64;

/** Writes that nobody else sees until the engine commits them. Dropping it is the rollback. */
export class Transaction extends Overlay implements KeyRefs<Key> {
  readonly writes = new Map<Key, Buffer | null>();
  protected readonly order: KeyOrder<Key> = new KeyOrder(this);
  sizeBytes = 0;
  /** Counts every put and delete, repeated ones too. */
  writeCount = 0;

  keyOf(key: Key): Key {
    return key;
  }

  partitionOf(key: Key): number {
    return partitionOfKey(key);
  }

  isRemoved(key: Key): boolean {
    return this.writes.get(key) === null;
  }

  protected written(key: Key): Buffer | null | undefined {
    // Even an empty Map would hash the key.
    return this.writeCount === 0 ? undefined : this.writes.get(key);
  }

  protected record(key: Key, value: Buffer | null): void {
    const previous = this.writes.get(key);
    this.writes.set(key, value);
    this.writeCount++;
    this.sizeBytes += (value?.length ?? 0) - (previous?.length ?? 0);
    if (previous === null && value) this.order.revive(key);
    if (previous !== undefined) return;
    this.sizeBytes += key.length + WRITE_OVERHEAD_BYTES;
    this.order.add(key);
  }
}
