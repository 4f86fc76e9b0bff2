// What the threads of `chain-records.ts` run.
import { handler } from '../base/concurrency/threads.js';
import { KIB } from '../base/limits.js';
import { renewEventId } from '../state/transfer/stored-records.js';
import { CommitRecords, type PackedRecords } from '../storage/lmdb/commit-records.js';
import { mergeRuns } from '../storage/runs/merge.js';
import { readRunAt } from '../storage/runs/run-file.js';
import { asDamage } from './files.js';

/** Storing this much keeps the main thread for a few milliseconds. */
const BATCH_BYTES = 512 * KIB;
const BATCH_RECORDS = 4096;

export interface ChainTask {
  readonly paths: readonly string[];
  readonly output: WritableStream<PackedRecords>;
}

export default handler(async ({ paths, output }: ChainTask): Promise<void> => {
  const writer = output.getWriter();
  try {
    for await (const records of batchesOf(paths)) await writer.write(records.packed());
  } catch (error) {
    throw asDamage(error);
  } finally {
    // Also after a failure, which the task's outcome tells of.
    await Promise.allSettled([writer.close()]);
  }
});

async function* batchesOf(paths: readonly string[]): AsyncGenerator<CommitRecords, void> {
  let records = new CommitRecords();
  for await (const changes of mergeRuns(paths.map(readRunAt), true)) {
    for (const { key, value } of changes) {
      if (value) renewEventId(key, value);
      records.add(key, value);
      if (records.sizeBytes < BATCH_BYTES && records.count < BATCH_RECORDS) continue;
      yield records;
      records = new CommitRecords(Math.min(records.sizeBytes, BATCH_BYTES) + 4 * KIB);
    }
  }
  if (records.count > 0) yield records;
}
