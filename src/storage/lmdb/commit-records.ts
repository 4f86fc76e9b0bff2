import { ByteWriter } from '../../base/bytes.js';
import { EMPTY_SLICE, Slice } from '../../base/slices/slice.js';
import { OffsetList } from '../memtable/offset-list.js';
import { writeWithChecksum } from './checksums.js';
import { ValueWindow } from './lmdb-internals.js';

/** The content of `CommitRecords`, in a form that can pass between threads. */
export interface PackedRecords {
  readonly bytes: Uint8Array;
  readonly ends: Int32Array;
}

/** Copies of the writes of one LMDB commit, in the form that the file stores. */
export class CommitRecords {
  /** Each key, and then its value. A removal has nothing after its key, not even a checksum. */
  private readonly bytes: ByteWriter;
  /** Where each key and each value ends. */
  private readonly ends = new OffsetList();

  constructor(expectedBytes?: number) {
    this.bytes = new ByteWriter(expectedBytes);
  }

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

  /** It is valid until `clear` is called. */
  packed(): PackedRecords {
    return { bytes: this.bytes.finish(), ends: this.ends.part(0) };
  }

  /** Keeps the memory for the next commit. Fresh memory would cost a page fault for each 4 KiB. */
  clear(): void {
    this.bytes.clear();
    this.ends.length = 0;
  }
}

/** `value` is null for a removal. Returns the last key. */
export function forEachRecord(
  { bytes, ends }: PackedRecords,
  write: (key: Slice, value: ValueWindow | null) => void,
): Slice {
  const { block, start } = Slice.of(bytes);
  const window = new ValueWindow(block);
  let key = EMPTY_SLICE;
  for (let index = 0, keyAt = start; index < ends.length; index += 2) {
    const valueAt = start + (ends[index] as number);
    const end = start + (ends[index + 1] as number);
    key = new Slice(block, keyAt, valueAt - keyAt);
    write(key, end === valueAt ? null : window.over(valueAt, end));
    keyAt = end;
  }
  return key;
}
