// Writes a whole store to a local file, for an upload.
import { sliceOfLatin1 } from '../base/bytes.js';
import type { Pacer } from '../base/concurrency/pacer.js';
import { capture } from '../snapshot/capture/capture.js';
import { Spool } from '../snapshot/capture/spool.js';
import type { Reader } from '../storage/key-value.js';
import { type Run, writeRun } from '../storage/runs/run-file.js';
import type { Change } from '../storage/wal/wal-format.js';
import { allRecords, SLICE_WORK } from '../store/maintenance/slices.js';
import type { Store } from '../store/store.js';
import type { LocalFile } from './files.js';

/** Copying a record costs far less than changing an entry. */
const SLICE_RECORDS = 8 * SLICE_WORK;

/** Writes a snapshot of the store as it is at the moment of the call. */
export async function writeSavepoint(store: Store, path: string): Promise<LocalFile> {
  const { session, release } = await store.pin();
  const spool = new Spool(path);
  try {
    await spool.fill(capture(store.name, session, store.context.pacer), store.closed);
  } finally {
    release();
  }
  return { path, sizeBytes: spool.sizeBytes, crc32: spool.crc32 };
}

/** Writes a run with all records of a view that does not change. */
export function writeBase(reader: Reader, path: string, pacer: Pacer): Promise<Run> {
  async function* changes(): AsyncGenerator<Change[], void> {
    for await (const pairs of allRecords(reader, pacer, SLICE_RECORDS))
      yield pairs.map(([key, value]) => ({ key: sliceOfLatin1(key), value, isNew: true }));
  }
  return writeRun(path, changes());
}
