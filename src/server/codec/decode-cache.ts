import type { Slice } from '../../base/slices/slice.js';
import { HashedKey } from '../../storage/key-value.js';

const MAX_KNOWN = 4096;
/** Large enough for a declaration with two codec names of the maximum length. A longer field is not cached. */
const MAX_KNOWN_BYTES = 1024;

interface Known<T> {
  readonly bytes: Slice;
  readonly value: T;
}

/** Decodes each distinct content of a field only once. Clients repeat a state's name and declaration in each operation. */
export class DecodeCache<T> {
  /** By the hash of the bytes. */
  private readonly known = new Map<number, Known<T>>();
  private last: Known<T> | undefined;

  constructor(private readonly decode: (bytes: Buffer) => T) {}

  get(bytes: Slice): T {
    return this.last?.bytes.equals(bytes) ? this.last.value : this.lookUp(bytes);
  }

  private lookUp(bytes: Slice): T {
    if (bytes.length > MAX_KNOWN_BYTES) return this.decode(bytes.asBuffer());
    const { hash } = new HashedKey(bytes);
    let found = this.known.get(hash);
    if (!found?.bytes.equals(bytes)) {
      const copy = bytes.detached();
      found = { bytes: copy, value: this.decode(copy.asBuffer()) };
      if (this.known.size >= MAX_KNOWN) this.known.clear();
      this.known.set(hash, found);
    }
    this.last = found;
    return found.value;
  }
}
