import { Threads } from '../base/concurrency/threads.js';
import type { PackedRecords } from '../storage/lmdb/commit-records.js';
import perform from './chain-task.js';
import type { LocalFile } from './files.js';

/** They end by themselves when idle, and keep no process alive. */
const threads = new Threads('checkpoint/chain-task.js', perform, 2);
const BATCHES_AHEAD = 8;

/** Yields the records of a base and its deltas in key order. Another thread merges them while the caller stores them. */
export async function* recordsOfChain(runs: readonly LocalFile[]): AsyncGenerator<PackedRecords, void> {
  const { readable, writable } = new TransformStream<PackedRecords, PackedRecords>(
    {},
    {},
    { highWaterMark: BATCHES_AHEAD },
  );
  const merging = threads.run(
    { paths: runs.map(({ path }) => path), output: writable },
    { sizeBytes: runs.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0), transferList: [writable] },
  );
  const reader = readable.getReader();
  // A thread that dies closes nothing.
  merging.catch(() => reader.cancel()).catch(() => {});
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
    await merging;
  } finally {
    await Promise.allSettled([reader.cancel(), merging]);
  }
}
