import { ByteWriter } from '../../base/bytes.js';
import { Slice } from '../../base/slices/slice.js';
import { OffsetList } from '../memtable/offset-list.js';
import { writeWithChecksum } from './checksums.js';
import { ValueWindow } from './lmdb-internals.js';

/** Copies of the writes of one LMDB commit, in the form that the file stores. */
export class CommitRecords {
  /** Each key, and then its value. A removal has nothing after its key, not even a checksum. */
  private readonly bytes = new ByteWriter();
  /** Where each key and each value ends. */
  private readonly ends = new OffsetList();

  get count(): number {
    return this.ends.length >> 1;
  }

  get sizeBytes(): number {
    return this.bytes.length;
  }

  add(key: Slice, value: Slice | null): void {
    const { bytes, ends } = this;
    ends.push(bytes.slice(key).length);
    if (value) writeWithChecksum(bytes, key, value);
    ends.push(bytes.length);
  }

  /** `value` is null for a removal. LMDB may read its bytes until `clear` is called. */
  forEach(write: (key: Slice, value: ValueWindow | null) => void): void {
    const { ends } = this;
    const { block, start } = this.bytes.written();
    const window = new ValueWindow(block);
    for (let index = 0, keyAt = start; index < ends.length; index += 2) {
      const valueAt = start + ends.at(index);
      const end = start + ends.at(index + 1);
      write(new Slice(block, keyAt, valueAt - keyAt), end === valueAt ? null : window.over(valueAt, end));
      keyAt = end;
    }
  }

  /** Keeps the memory for the next commit. Fresh memory would cost a page fault for each 4 KiB. */
  clear(): void {
    this.bytes.clear();
    this.ends.length = 0;
  }
}
