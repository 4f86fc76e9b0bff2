import { rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { type TaskOptions, Threads } from '../../base/concurrency/threads.js';
import { MIB } from '../../base/limits.js';
import type { DiskSpace } from '../disk-space.js';
import { segmentName } from '../wal/segment-files.js';
import { FOLD_TABLE_BYTES, type Folded, type Stretch } from './fold.js';
import type { Merged } from './merge.js';
import type { Run } from './run-file.js';
import perform, { type RunTask } from './run-tasks.js';

/** A merge of this size takes about as long as a large fold. */
const FOLD_LANE_BYTES = 2 * FOLD_TABLE_BYTES;
const LONG_MERGE_BYTES = 512 * MIB;

export type MergeLane = 'shortMerge' | 'longMerge';

type Lane = 'fold' | MergeLane;

export function laneOfMerge(sizeBytes: number): MergeLane {
  return sizeBytes > LONG_MERGE_BYTES ? 'longMerge' : 'shortMerge';
}

/** A checkpoint waits for the merge of its delta, which therefore should not wait for that of a chain. */
export function laneOfDelta(sizeBytes: number): Lane {
  return sizeBytes > FOLD_LANE_BYTES ? laneOfMerge(sizeBytes) : 'fold';
}

/** Folds and merges runs for all stores, beside the thread that serves. */
export class RunWorkers {
  /** Each has a thread, so that no checkpoint waits for a merge, and no short merge for a long one. */
  private readonly lanes = { fold: newLane(), shortMerge: newLane(), longMerge: newLane() };

  constructor(private readonly disk: Pick<DiskSpace, 'checkScratch'>) {}

  async fold(stretch: Stretch, path: string, signal: AbortSignal): Promise<Folded> {
    const sizeBytes = await sizeOf(stretch);
    this.disk.checkScratch(Math.min(sizeBytes, FOLD_TABLE_BYTES));
    return (await this.run('fold', { stretch, path }, { sizeBytes, signal })) as Folded;
  }

  /** Writes what `mergeRuns` yields. */
  async merge(
    runs: readonly Pick<Run, 'path' | 'sizeBytes'>[],
    isBase: boolean,
    path: string,
    signal: AbortSignal,
    laneOf: (sizeBytes: number) => Lane = laneOfMerge,
  ): Promise<Merged> {
    const sizeBytes = runs.reduce((sum, run) => sum + run.sizeBytes, 0);
    this.disk.checkScratch(sizeBytes);
    const paths = runs.map((run) => run.path);
    return (await this.run(laneOf(sizeBytes), { paths, isBase, path }, { sizeBytes, signal })) as Merged;
  }

  async close(): Promise<void> {
    await Promise.all(Object.values(this.lanes).map((lane) => lane.close()));
  }

  private run(lane: Lane, task: RunTask, options: TaskOptions): Promise<Folded | Merged> {
    return this.lanes[lane].run(task, options).catch(async (error: unknown) => {
      await rm(task.path, { force: true });
      throw error;
    });
  }
}

function newLane(): Threads<RunTask, Folded | Merged> {
  return new Threads('storage/runs/run-tasks.js', perform);
}

async function sizeOf({ directory, from, to }: Stretch): Promise<number> {
  let sizeBytes = to.offset - from.offset;
  for (let { segment } = from; segment < to.segment; segment++)
    sizeBytes += (await stat(join(directory, segmentName(segment)))).size;
  return sizeBytes;
}
