import { readFile, unlink } from 'node:fs/promises';
import { join } from 'node:path';
import { ByteWriter } from '../../base/bytes.js';
import { EbbError } from '../../base/errors.js';
import type { Key, Write } from '../key-value.js';
import type { LmdbFile, Pace } from '../lmdb/lmdb-file.js';
import { Memtable } from '../memtable/memtable.js';
import { readSegment } from './wal-format.js';
import { listSegments, segmentName } from './write-ahead-log.js';

/** Holds the number of the last journal segment that LMDB has in full. */
const FLUSHED_SEGMENT_KEY: Key = '\x00flushed';

/**
 * Returns the record that ends a flush. Segments up to `segment` are then never replayed, even if a crash
 * undoes their removal.
 */
export function flushedThrough(segment: number): readonly [Key, Buffer] {
  return [FLUSHED_SEGMENT_KEY, new ByteWriter().double(segment).finish()];
}

/**
 * Replays the journal into LMDB, deletes its segments, and returns the number for the next segment. The
 * journal holds whole new values, so it does not matter how far an interrupted flush had come.
 */
export async function recover(directory: string, file: LmdbFile, pace: Pace): Promise<number> {
  let next = (file.get(FLUSHED_SEGMENT_KEY)?.readDoubleBE() ?? 0) + 1;
  const segments = await listSegments(directory);
  for (const segment of segments) {
    if (segment < next) continue;
    if (segment > next) {
      throw new EbbError(
        'CORRUPT_STORE',
        `The journal file ${segmentName(next)} is missing. Restore the store from a snapshot, or drop it.`,
      );
    }
    const name = segmentName(segment);
    const bytes = await readFile(join(directory, name));
    const synced = new Memtable(file);
    const lastFrame: Write[] = [];
    const takeAsSynced = (): void => {
      for (const [key, value] of lastFrame.splice(0)) {
        if (value) synced.put(key, value);
        else synced.delete(key);
      }
    };
    for (const write of readSegment(name, bytes, segment === segments.at(-1), takeAsSynced))
      lastFrame.push(write);
    // Write in small commits, as a flush does: one large commit could need more free space than there is.
    await file.write(synced.sortedWrites(), pace);
    // The last frame may never have been fsynced. Another crash could lose it after a partial replay, so it
    // is applied atomically.
    file.writeAtomically([...lastFrame, flushedThrough(segment)]);
    next++;
  }
  for (const segment of segments) await unlink(join(directory, segmentName(segment)));
  return next;
}
