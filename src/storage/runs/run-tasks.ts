// What the threads of `run-workers.ts` run.
import { isMainThread } from 'node:worker_threads';
import { handler, lowerThreadPriority } from '../../base/concurrency/threads.js';
import { type Folded, fold, type Stretch } from './fold.js';
import { mergeRuns } from './merge.js';
import { type Run, readRunAt, writeRun } from './run-file.js';

export type RunTask =
  | { readonly stretch: Stretch; readonly path: string }
  | { readonly paths: readonly string[]; readonly isBase: boolean; readonly path: string };

if (!isMainThread) lowerThreadPriority();

export default handler(
  (task: RunTask): Promise<Folded | Run> =>
    'stretch' in task
      ? fold(task.stretch, task.path)
      : writeRun(task.path, mergeRuns(task.paths.map(readRunAt), task.isBase)),
);
