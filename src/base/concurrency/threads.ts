import { getPriority, setPriority } from 'node:os';
import { isMainThread, type TransferListItem } from 'node:worker_threads';
import Tinypool from 'tinypool';
import { EbbError, toEbbError } from '../errors.js';
import { KIB } from '../limits.js';

/** A thread needs compiled code, even when the server runs from its source. */
const COMPILED = new URL('../../../dist/', import.meta.url);
/** A task this small takes a few milliseconds, so a quiet server starts no thread. */
const INLINE_BYTES = 256 * KIB;
/** Longer than the time between merges under load, since a new thread has to compile its code again. */
const IDLE_MS = 60_000;
const YOUNG_HEAP_MIB = 12;
/** Requests get the processor first, but a saturated machine still gives a thread about a quarter of a core. */
const NICENESS = 5;

/** An error loses its class and fields between threads, so it travels as a value. */
type Outcome<Result> =
  { readonly result: Result } | { readonly failure: Pick<EbbError, 'reason' | 'message'> };

export type Handler<Task, Result> = (task: Task) => Promise<Outcome<Result>>;

export interface TaskOptions {
  /** How much the task reads. */
  readonly sizeBytes: number;
  readonly signal?: AbortSignal;
  readonly transferList?: TransferListItem[];
}

/** Makes what a module must export to be run by `Threads`. */
export function handler<Task, Result>(perform: (task: Task) => Promise<Result>): Handler<Task, Result> {
  return (task) =>
    perform(task).then(
      (result) => ({ result }),
      (thrown: unknown) => {
        const { reason, message } = toEbbError(thrown);
        return { failure: { reason, message } };
      },
    );
}

/** Call it once in a module whose threads should give way to requests. */
export function lowerThreadPriority(): void {
  // Only on Linux is a priority a thread's own.
  if (!isMainThread && process.platform === 'linux') setPriority(Math.min(19, getPriority() + NICENESS));
}

/** Runs one kind of task on threads of its own, which exist only while they are needed. */
export class Threads<Task, Result> {
  private pool: Tinypool | undefined;

  /** `module` is a path under `dist/`, and `inline` is its default export. */
  constructor(
    private readonly module: string,
    private readonly inline: Handler<Task, Result>,
    private readonly maxThreads = 1,
  ) {}

  async run(task: Task, { sizeBytes, signal, transferList }: TaskOptions): Promise<Result> {
    signal?.throwIfAborted();
    const performing: Promise<Outcome<Result>> =
      sizeBytes <= INLINE_BYTES ? this.inline(task) : this.started().run(task, { signal, transferList });
    const outcome = await performing.catch((error: unknown) => {
      throw signal?.reason ?? error;
    });
    if ('failure' in outcome) throw new EbbError(outcome.failure.reason, outcome.failure.message);
    return outcome.result;
  }

  async close(): Promise<void> {
    await this.pool?.destroy();
  }

  private started(): Tinypool {
    this.pool ??= new Tinypool({
      filename: new URL(this.module, COMPILED).href,
      minThreads: 0,
      maxThreads: this.maxThreads,
      idleTimeout: IDLE_MS,
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_HEAP_MIB },
    });
    return this.pool;
  }
}
