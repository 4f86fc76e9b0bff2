// What a worker thread runs.
import { type EbbError, toEbbError } from '../../base/errors.js';
import { type Folded, fold, type Stretch } from './fold.js';
import { mergeRuns } from './merge.js';
import { type Run, readRunAt, writeRun } from './run-file.js';

export type RunTask =
  | { readonly type: 'fold'; readonly stretch: Stretch; readonly path: string }
  | {
      readonly type: 'merge';
      readonly paths: readonly string[];
      readonly isBase: boolean;
      readonly path: string;
    };

/** An error loses its class and fields between threads, so it travels as a value. */
export type Outcome =
  { readonly result: Folded | Run } | { readonly failure: Pick<EbbError, 'reason' | 'message'> };

export default async function perform(task: RunTask): Promise<Outcome> {
  try {
    if (task.type === 'fold') return { result: await fold(task.stretch, task.path) };
    return { result: await writeRun(task.path, mergeRuns(task.paths.map(readRunAt), task.isBase)) };
  } catch (thrown) {
    const { reason, message } = toEbbError(thrown);
    return { failure: { reason, message } };
  }
}
