import { MIB } from '../base/limits.js';
import { holdsRecord } from '../state/transfer/changes.js';
import type { Key } from '../storage/key-value.js';

const DEFAULT_BUDGET_BYTES = 48 * MIB;
/** About what the heap spends on a key in a set besides its bytes. */
const KEY_OVERHEAD_BYTES = 56;

/** Limits the memory for the changed keys of all stores together. When it is exceeded, the largest set is discarded. */
export class ChangeBudget {
  readonly members = new Set<ChangedKeys>();
  usedBytes = 0;

  constructor(private readonly capacityBytes = DEFAULT_BUDGET_BYTES) {}

  enforce(): void {
    while (this.usedBytes > this.capacityBytes) {
      [...this.members].reduce((a, b) => (b.sizeBytes > a.sizeBytes ? b : a)).discard();
    }
  }
}

/** The keys of one store that were written since a checkpoint was captured. */
export class ChangedKeys {
  /** Undefined once the keys have been discarded. The next checkpoint must then be a base. */
  keys: Set<Key> | undefined = new Set();
  sizeBytes = 0;

  constructor(private readonly budget: ChangeBudget) {
    budget.members.add(this);
  }

  add(written: Iterable<Key>): void {
    const { keys, budget } = this;
    if (!keys) return;
    let addedBytes = 0;
    for (const key of written) {
      if (holdsRecord(key) && keys.size !== keys.add(key).size) addedBytes += key.length + KEY_OVERHEAD_BYTES;
    }
    this.sizeBytes += addedBytes;
    budget.usedBytes += addedBytes;
    budget.enforce();
  }

  discard(): void {
    this.budget.members.delete(this);
    this.budget.usedBytes -= this.sizeBytes;
    this.sizeBytes = 0;
    this.keys = undefined;
  }
}
