import { ByteWriter } from '../../base/bytes.js';
import type { Slice } from '../../base/slices/slice.js';
import { writeWithChecksum } from './checksums.js';
import { ValueWindow } from './lmdb-internals.js';

/** The writes of one LMDB commit, with their values as the file stores them. */
export class CommitRecords {
  /** Of the keys and values. */
  sizeBytes = 0;
  private keys: Slice[] = [];
  /** Where each value ends in `values`. Only a removal takes no room there, since it has no checksum. */
  private ends: number[] = [];
  private readonly values = new ByteWriter();

  get count(): number {
    return this.keys.length;
  }

  /** Copies the value, but not the key. */
  add(key: Slice, value: Slice | null): void {
    if (value) writeWithChecksum(this.values, key, value);
    this.keys.push(key);
    this.ends.push(this.values.length);
    this.sizeBytes += key.length + (value?.length ?? 0);
  }

  /** `value` is null for a removal. LMDB may read its bytes until `clear` is called. */
  forEach(write: (key: Slice, value: ValueWindow | null) => void): void {
    const { keys, ends } = this;
    const { block, start } = this.values.written();
    const window = new ValueWindow(block);
    for (let index = 0, from = 0; index < keys.length; index++) {
      const end = ends[index] as number;
      write(keys[index] as Slice, end === from ? null : window.over(start + from, start + end));
      from = end;
    }
  }

  /** Keeps the values' memory for the next commit. Fresh memory would cost a page fault for each 4 KiB. */
  clear(): void {
    this.keys = [];
    this.ends = [];
    this.values.clear();
    this.sizeBytes = 0;
  }
}
