// Copies a store of format 1 into a new directory of the current format. It only reads the old one.
// Format 1 has no checksums, keeps its counts, clock and revision as JSON, and cannot find queued expiries by key.

import { NO_BYTES } from '../../base/bytes.js';
import { corruptStore } from '../../base/errors.js';
import { MIB } from '../../base/limits.js';
import { type Counts, newCounts, saveCounts } from '../../state/encoding/counts.js';
import { expiryByKeyOf, metaKey, Table } from '../../state/encoding/keys.js';
import { decodeExpiry } from '../../state/encoding/records.js';
import { loadMetadata, readJson } from '../../state/metadata.js';
import {
  FIRST_KEY,
  firstPairs,
  type Key,
  keyAfter,
  PAST_ALL_KEYS,
  type Pair,
  type Reader,
  type Write,
} from '../../storage/key-value.js';
import { checkDataFile } from '../../storage/lmdb/data-file-check.js';
import { LmdbFile } from '../../storage/lmdb/lmdb-file.js';
import { WriteBatch } from '../../storage/memtable/write-batch.js';
import { replay } from '../../storage/wal/recovery.js';
import { saveCommitRecord } from '../commit-record.js';
import { finishStoreDirectory } from './store-directory.js';

const SLICE_PAIRS = 4096;
const SLICE_BYTES = MIB;
const JOURNAL_BATCH_BYTES = 16 * MIB;

/** Called after each step with the share of the records that is copied. It may throw to give up. */
export type OnProgress = (share: number) => void;

export async function migrateStore(from: string, to: string, onProgress: OnProgress): Promise<void> {
  await checkDataFile(from, false);
  const old = new LmdbFile(from, 'format-1');
  let file: LmdbFile | undefined;
  try {
    file = new LmdbFile(to, 'bulk');
    await copyRecords(old, file, onProgress);
    await applyJournal(from, old, file, onProgress);
    for (const pairs of slicesOf(
      file,
      String.fromCharCode(Table.expiries),
      String.fromCharCode(Table.expiries + 1),
    ))
      await file.write(
        pairs.map(([key, record]): Write => [expiryByKeyOf(key, decodeExpiry(record).dataKey), NO_BYTES]),
      );
    await file.write(convertedMetadata(file));
    await finishStoreDirectory(to, file);
  } catch (error) {
    const isMalformed = error instanceof SyntaxError || error instanceof RangeError;
    throw isMalformed ? corruptStore('A record of the store cannot be read') : error;
  } finally {
    await file?.close();
    await old.close();
  }
}

async function copyRecords(old: LmdbFile, file: LmdbFile, onProgress: OnProgress): Promise<void> {
  const { records } = old.usage();
  let copied = 0;
  for (const pairs of slicesOf(old, FIRST_KEY, PAST_ALL_KEYS)) {
    await file.write(pairs);
    copied += pairs.length;
    onProgress(copied / records);
  }
}

async function applyJournal(
  directory: string,
  old: LmdbFile,
  file: LmdbFile,
  onProgress: OnProgress,
): Promise<void> {
  let batch = WriteBatch.of([]);
  await replay(directory, old, async (writes) => {
    batch.apply(writes);
    if (batch.sizeBytes < JOURNAL_BATCH_BYTES) return;
    await file.write(batch.sortedWrites());
    batch = WriteBatch.of([]);
    onProgress(1);
  });
  await file.write(batch.sortedWrites());
}

function* slicesOf(reader: Reader, start: Key, to: Key): Generator<Pair[], void> {
  for (let from = start; ; ) {
    const pairs = firstPairs(reader, { from, to }, SLICE_PAIRS, SLICE_BYTES);
    const last = pairs.at(-1);
    if (!last) return;
    yield pairs;
    from = keyAfter(last[0]);
  }
}

function convertedMetadata(file: Reader): Iterable<Write> {
  const batch = new WriteBatch(file);
  const take = <T>(name: string): T | undefined => {
    batch.delete(metaKey(name));
    return readJson<T>(file, name);
  };
  const { states, ownership, counters } = loadMetadata(file);
  for (const { id } of states.values())
    saveCounts(batch, id, newCounts(), take<Counts>(`counts/${id}`) ?? newCounts());
  const [revision, lastWriteMs, unreplayable] = take<[number, number?, number?]>('revision') ?? [0];
  // Where the record does not say, any write may have been one that no source can replay.
  const isReplayable = lastWriteMs === undefined || (ownership.epoch > 0 && counters.positions > 0);
  const unreplayableRevision = unreplayable ?? (isReplayable ? 0 : revision);
  saveCommitRecord(batch, {
    clockMs: take<number>('clock') ?? 0,
    revision,
    lastWriteMs,
    unreplayableRevision,
  });
  return batch.writes();
}
