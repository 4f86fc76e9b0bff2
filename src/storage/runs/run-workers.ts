import { rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import Tinypool from 'tinypool';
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
/** Longer than the time between merges under load, since a new thread has to compile its code again. */
const IDLE_THREAD_MS = 60_000;
/** Each kind of task has threads of its own, so that no checkpoint and no restore waits for a merge. */
const THREADS = { fold: 1, shortMerge: 1, longMerge: 1, read: 2 };
const GROUPS_AHEAD = 16;
const YOUNG_HEAP_MIB = 12;

type Lane = keyof typeof THREADS;
type RunFile = Pick<Run, 'path' | 'sizeBytes'>;

export function laneOfMerge(sizeBytes: number): 'shortMerge' | 'longMerge' {
  return sizeBytes > LONG_MERGE_BYTES ? 'longMerge' : 'shortMerge';
}

/** Folds and merges runs for all stores, on threads beside the one that serves. */
export class RunWorkers {
  private readonly pools = new Map<Lane, Tinypool>();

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
    await Promise.all([...this.pools.values()].map((pool) => pool.destroy()));
  }

  private async run<T extends RunTask>(
    task: T,
    sizeBytes: number,
    signal?: AbortSignal,
  ): Promise<Results[T['type']]> {
    const lane = task.type === 'merge' ? laneOfMerge(sizeBytes) : task.type;
    const transferList = task.type === 'read' ? [task.output] : [];
    signal?.throwIfAborted();
    const performing: Promise<Outcome> =
      sizeBytes <= INLINE_BYTES ? perform(task) : this.poolOf(lane).run(task, { signal, transferList });
    const outcome = await performing.catch((error: unknown) => {
      throw signal?.reason ?? error;
    });
    if ('failure' in outcome) throw new EbbError(outcome.failure.reason, outcome.failure.message);
    return outcome.result as Results[T['type']];
  }

  private poolOf(lane: Lane): Tinypool {
    const pool =
      this.pools.get(lane) ??
      new Tinypool({
        filename: TASKS_URL.href,
        minThreads: 0,
        maxThreads: THREADS[lane],
        idleTimeout: IDLE_THREAD_MS,
        resourceLimits: { maxYoungGenerationSizeMb: YOUNG_HEAP_MIB },
      });
    this.pools.set(lane, pool);
    return pool;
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
