// What a worker thread runs.
import { getPriority, setPriority } from 'node:os';
import { isMainThread } from 'node:worker_threads';
import { type EbbError, toEbbError } from '../../base/errors.js';
import { type Folded, fold, type Stretch } from './fold.js';
import { mergeRuns } from './merge.js';
import { type Group, groupsOf } from './run-blocks.js';
import { type Run, readRunAt, writeRun } from './run-file.js';

export type RunTask =
  | { readonly type: 'fold'; readonly stretch: Stretch; readonly path: string }
  | {
      readonly type: 'merge';
      readonly paths: readonly string[];
      readonly isBase: boolean;
      readonly path: string;
    }
  | { readonly type: 'read'; readonly paths: readonly string[]; readonly output: WritableStream<Group> };

export interface Results {
  readonly fold: Folded;
  readonly merge: Run;
  readonly read: undefined;
}

/** An error loses its class and fields between threads, so it travels as a value. */
export type Outcome =
  { readonly result: Results[keyof Results] } | { readonly failure: Pick<EbbError, 'reason' | 'message'> };

/** Requests get the processor first, but a saturated machine still gives checkpoints about a quarter of a core. */
const NICENESS = 5;
// Only on Linux is a priority a thread's own.
if (!isMainThread && process.platform === 'linux') setPriority(Math.min(19, getPriority() + NICENESS));

export default async function perform(task: RunTask): Promise<Outcome> {
  try {
    if (task.type === 'fold') return { result: await fold(task.stretch, task.path) };
    const runs = task.paths.map(readRunAt);
    if (task.type === 'merge') return { result: await writeRun(task.path, mergeRuns(runs, task.isBase)) };
    await send(groupsOf(mergeRuns(runs, true)), task.output.getWriter());
    return { result: undefined };
  } catch (thrown) {
    const { reason, message } = toEbbError(thrown);
    return { failure: { reason, message } };
  }
}

/** Closes the stream after a failure too, since the task's outcome tells of that. */
async function send(groups: AsyncIterable<Group>, writer: WritableStreamDefaultWriter<Group>): Promise<void> {
  try {
    for await (const group of groups) await writer.write(group);
  } finally {
    await Promise.allSettled([writer.close()]);
  }
}
