// What the threads of `run-workers.ts` run.
import { handler, lowerThreadPriority } from '../../base/concurrency/threads.js';
import { type Folded, fold, type Stretch } from './fold.js';
import { type Merged, mergeFiles } from './merge.js';

export type RunTask =
  | { readonly stretch: Stretch; readonly path: string }
  | { readonly paths: readonly string[]; readonly isBase: boolean; readonly path: string };

lowerThreadPriority();

export default handler(
  (task: RunTask): Promise<Folded | Merged> =>
    'stretch' in task ? fold(task.stretch, task.path) : mergeFiles(task.paths, task.isBase, task.path),
);
