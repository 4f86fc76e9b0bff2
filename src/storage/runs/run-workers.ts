import { rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import Tinypool from 'tinypool';
import { Semaphore } from '../../base/concurrency/semaphore.js';
import { EbbError } from '../../base/errors.js';
import { KIB, MIB } from '../../base/limits.js';
import type { DiskSpace } from '../disk-space.js';
import { segmentName } from '../wal/segment-files.js';
import type { Change } from '../wal/wal-format.js';
import { FOLD_TABLE_BYTES, type Folded, type Stretch } from './fold.js';
import { changesIn, type Group } from './run-blocks.js';
import type { Run } from './run-file.js';
import perform, { type Outcome, type Results, type RunTask } from './run-tasks.js';

/** A thread needs compiled code, even when the server runs from its source. */
const TASKS_URL = new URL('../../../dist/storage/runs/run-tasks.js', import.meta.url);
/** A task this small takes a few milliseconds, so a quiet server starts no thread. */
const INLINE_BYTES = 256 * KIB;
const LONG_MERGE_BYTES = 512 * MIB;
/** Longer than the default interval between checkpoints, so that compiled code stays warm. */
const IDLE_THREAD_MS = 15_000;
const READ_THREADS = 2;
/** Folds, each lane of merges and reads have their own, so that no checkpoint and no restore waits for a merge. */
const THREADS = 3 + READ_THREADS;
const GROUPS_AHEAD = 16;
const YOUNG_HEAP_MIB = 12;

type RunFile = Pick<Run, 'path' | 'sizeBytes'>;

/** Lets one short and one long merge run at a time, so that no short one waits for a long one. */
export class MergeLanes {
  private readonly short = new Semaphore();
  private readonly long = new Semaphore();

  run<T>(sizeBytes: number, work: () => Promise<T>): Promise<T> {
    return (sizeBytes > LONG_MERGE_BYTES ? this.long : this.short).run(work);
  }
}

/** Folds and merges runs for all stores, on threads beside the one that serves. */
export class RunWorkers {
  private pool: Tinypool | undefined;
  private readonly lanes = { fold: new Semaphore(), read: new Semaphore(READ_THREADS) };
  private readonly merges = new MergeLanes();

  constructor(private readonly disk: Pick<DiskSpace, 'checkScratch'>) {}

  async fold(stretch: Stretch, path: string, signal: AbortSignal): Promise<Folded> {
    const sizeBytes = await sizeOf(stretch);
    this.disk.checkScratch(Math.min(sizeBytes, FOLD_TABLE_BYTES));
    return removingOnFailure(path, this.run({ type: 'fold', stretch, path }, sizeBytes, signal));
  }

  /** Writes what `mergeRuns` yields. */
  async merge(runs: readonly RunFile[], isBase: boolean, path: string, signal: AbortSignal): Promise<Run> {
    const sizeBytes = totalBytes(runs);
    this.disk.checkScratch(sizeBytes);
    const paths = runs.map((run) => run.path);
    return removingOnFailure(path, this.run({ type: 'merge', paths, isBase, path }, sizeBytes, signal));
  }

  /** Yields the records of a base and its deltas, which are merged while the caller stores them. */
  async *read(runs: readonly RunFile[]): AsyncGenerator<Change[], void> {
    const { readable, writable } = new TransformStream<Group, Group>({}, {}, { highWaterMark: GROUPS_AHEAD });
    const paths = runs.map((run) => run.path);
    const merging = this.run({ type: 'read', paths, output: writable }, totalBytes(runs));
    const reader = readable.getReader();
    // A thread that dies closes nothing.
    merging.catch(() => reader.cancel()).catch(() => {});
    try {
      for (let next = await reader.read(); !next.done; next = await reader.read())
        yield changesIn(next.value);
      await merging;
    } finally {
      await Promise.allSettled([reader.cancel(), merging]);
    }
  }

  async close(): Promise<void> {
    await this.pool?.destroy();
  }

  private async run<T extends RunTask>(
    task: T,
    sizeBytes: number,
    signal?: AbortSignal,
  ): Promise<Results[T['type']]> {
    const onThread = (): Promise<Outcome> => this.onThread(task, signal);
    const inLane = (): Promise<Outcome> =>
      task.type === 'merge' ? this.merges.run(sizeBytes, onThread) : this.lanes[task.type].run(onThread);
    const outcome = await (sizeBytes <= INLINE_BYTES ? perform(task) : inLane()).catch((error: unknown) => {
      throw signal?.reason ?? error;
    });
    if ('failure' in outcome) throw new EbbError(outcome.failure.reason, outcome.failure.message);
    return outcome.result as Results[T['type']];
  }

  private onThread(task: RunTask, signal: AbortSignal | undefined): Promise<Outcome> {
    signal?.throwIfAborted();
    this.pool ??= new Tinypool({
      filename: TASKS_URL.href,
      minThreads: 0,
      maxThreads: THREADS,
      idleTimeout: IDLE_THREAD_MS,
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_HEAP_MIB },
    });
    return this.pool.run(task, { signal, transferList: task.type === 'read' ? [task.output] : [] });
  }
}

function totalBytes(runs: readonly RunFile[]): number {
  return runs.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
}

function removingOnFailure<T>(path: string, writing: Promise<T>): Promise<T> {
  return writing.catch(async (error: unknown) => {
    await rm(path, { force: true });
    throw error;
  });
}

async function sizeOf({ directory, from, to }: Stretch): Promise<number> {
  let sizeBytes = to.offset - from.offset;
  for (let { segment } = from; segment < to.segment; segment++)
    sizeBytes += (await stat(join(directory, segmentName(segment)))).size;
  return sizeBytes;
}
