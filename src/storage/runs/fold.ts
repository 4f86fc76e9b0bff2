import { ByteReader } from '../../base/bytes.js';
import { MIB } from '../../base/limits.js';
import { HashedKey } from '../hashed-key.js';
import { KeyOrder } from '../memtable/key-order.js';
import { KeyTable, REMOVED, UNKNOWN } from '../memtable/key-table.js';
import { sortedByKey } from '../memtable/radix-sort.js';
import { framesOf } from '../wal/segment-files.js';
import { type Change, decodeWrite, HEADER_BYTES, isBefore, type JournalPosition } from '../wal/wal-format.js';
import { type Run, writeRun } from './run-file.js';

/** A fold stops at the first frame that takes its table past this size. */
export const FOLD_TABLE_BYTES = 48 * MIB;

/** A stretch of the journal in a store's directory. All of it must be on disk. */
export interface Stretch {
  readonly directory: string;
  readonly from: JournalPosition;
  readonly to: JournalPosition;
}

export interface Folded {
  readonly run: Run;
  /** Where the run ends, which is before the end of the stretch if memory ran short. */
  readonly end: JournalPosition;
}

/** Writes a run with the last write of each key in the stretch, less the keys that it both added and removed. */
export async function fold(stretch: Stretch, path: string): Promise<Folded> {
  const table = new KeyTable();
  const order = new KeyOrder(table);
  try {
    const end = readInto(table, order, stretch);
    return { run: await writeRun(path, [changesOf(table, order)]), end };
  } finally {
    table.release();
  }
}

/** Returns how far it came. */
function readInto(table: KeyTable, order: KeyOrder, { directory, from, to }: Stretch): JournalPosition {
  for (let start = from; isBefore(start, to); start = { segment: start.segment + 1, offset: 0 }) {
    const { segment } = start;
    const range = { from: start.offset, to: segment === to.segment ? to.offset : Infinity };
    for (const { offset, bytes } of framesOf(directory, segment, range)) {
      table.applyAll(changesIn(bytes), ([key, change]) => apply(table, order, key, change));
      if (table.sizeBytes > FOLD_TABLE_BYTES)
        return { segment, offset: offset + HEADER_BYTES + bytes.length };
    }
  }
  return to;
}

function* changesIn(frame: Buffer): Generator<[HashedKey, Change], void> {
  for (const reader = new ByteReader(frame); !reader.isAtEnd; ) {
    const change = decodeWrite(reader);
    yield [new HashedKey(change.key), change];
  }
}

function apply(table: KeyTable, order: KeyOrder, hashed: HashedKey, { value, isNew }: Change): void {
  const sizeBytes = value?.length ?? REMOVED;
  let offset = table.offsetOf(hashed);
  if (offset !== UNKNOWN) table.resizeAt(offset, sizeBytes);
  else {
    offset = table.add(hashed, sizeBytes, 0, isNew);
    order.add(offset);
  }
  if (value) table.presentValueAt(offset).setBytes(0, value);
}

/** Sorts one table prefix at a time, so that its records are still in the processor's cache when they are written. */
function* changesOf(table: KeyTable, order: KeyOrder): Generator<Change, void> {
  for (const run of order.runs(Infinity)) {
    const offsets = sortedByKey(table, run);
    for (let index = 0; index < offsets.length; index++) {
      const offset = offsets[index] as number;
      const value = table.valueAt(offset);
      const isNew = table.isNewAt(offset);
      if (value || !isNew) yield { key: table.keyBytesAt(offset), value, isNew };
    }
  }
}
