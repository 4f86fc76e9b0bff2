import { rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import Tinypool from 'tinypool';
import { Semaphore } from '../../base/concurrency/semaphore.js';
import { EbbError } from '../../base/errors.js';
import { KIB, MIB } from '../../base/limits.js';
import type { DiskSpace } from '../disk-space.js';
import { segmentName } from '../wal/segment-files.js';
import { FOLD_TABLE_BYTES, type Folded, type Stretch } from './fold.js';
import type { Run } from './run-file.js';
import perform, { type Outcome, type RunTask } from './run-tasks.js';

/** A thread needs compiled code, even when the server runs from its source. */
const TASKS_URL = new URL('../../../dist/storage/runs/run-tasks.js', import.meta.url);
/** A task this small takes a few milliseconds, so a quiet server starts no thread. */
const INLINE_BYTES = 256 * KIB;
const LONG_MERGE_BYTES = 512 * MIB;
/** Longer than the default interval between checkpoints, so that compiled code stays warm. */
const IDLE_THREAD_MS = 15_000;
/** One for folds, and one for each lane of merges, so that no checkpoint waits for a merge. */
const THREADS = 3;
const YOUNG_HEAP_MIB = 12;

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
  private readonly folds = new Semaphore();
  private readonly merges = new MergeLanes();

  constructor(private readonly disk: Pick<DiskSpace, 'checkScratch'>) {}

  async fold(stretch: Stretch, path: string, signal: AbortSignal): Promise<Folded> {
    const sizeBytes = await sizeOf(stretch);
    this.disk.checkScratch(Math.min(sizeBytes, FOLD_TABLE_BYTES));
    return (await this.run({ type: 'fold', stretch, path }, sizeBytes, signal)) as Folded;
  }

  /** Writes what `mergeRuns` yields. */
  async merge(
    runs: readonly Pick<Run, 'path' | 'sizeBytes'>[],
    isBase: boolean,
    path: string,
    signal: AbortSignal,
  ): Promise<Run> {
    const sizeBytes = runs.reduce((sum, run) => sum + run.sizeBytes, 0);
    this.disk.checkScratch(sizeBytes);
    const task = { type: 'merge', paths: runs.map((run) => run.path), isBase, path } as const;
    return (await this.run(task, sizeBytes, signal)) as Run;
  }

  async close(): Promise<void> {
    await this.pool?.destroy();
  }

  private async run(task: RunTask, sizeBytes: number, signal: AbortSignal): Promise<Folded | Run> {
    try {
      const onThread = (): Promise<Outcome> => this.onThread(task, signal);
      const inLane = (): Promise<Outcome> =>
        task.type === 'fold' ? this.folds.run(onThread) : this.merges.run(sizeBytes, onThread);
      const outcome = await (sizeBytes <= INLINE_BYTES ? perform(task) : inLane());
      if ('result' in outcome) return outcome.result;
      throw new EbbError(outcome.failure.reason, outcome.failure.message);
    } catch (error) {
      await rm(task.path, { force: true });
      throw signal.reason ?? error;
    }
  }

  private onThread(task: RunTask, signal: AbortSignal): Promise<Outcome> {
    signal.throwIfAborted();
    this.pool ??= new Tinypool({
      filename: TASKS_URL.href,
      minThreads: 0,
      maxThreads: THREADS,
      idleTimeout: IDLE_THREAD_MS,
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_HEAP_MIB },
    });
    return this.pool.run(task, { signal });
  }
}

async function sizeOf({ directory, from, to }: Stretch): Promise<number> {
  let sizeBytes = to.offset - from.offset;
  for (let { segment } = from; segment < to.segment; segment++)
    sizeBytes += (await stat(join(directory, segmentName(segment)))).size;
  return sizeBytes;
}
