import type { MessageInitShape } from '@bufbuild/protobuf';
import { type Duration, toMilliseconds, toTimeoutMs } from '../duration.js';
import type { JobSchema } from '../gen/ebbstore/v1/job_service_pb.js';
import type { States } from '../state/definitions.js';
import type { Positions } from '../store/declaration.js';
import type { StoreOwner } from '../store/owner.js';
import { checkLimit } from '../wire/step.js';
import type { Plan } from './job.js';
import type { Sink, Source } from './source.js';
import { isTransactional, type TransactionalSink } from './transactional-sink.js';

/** Lets a runner keep positions of its own beside the inputs'. */
export type WorkerClaim = Pick<StoreOwner<States>, 'epoch' | 'positions' | 'setPosition' | 'commit'>;

export interface WorkerOptions<O, Raws> {
  /** One worker per store, and typically one store per partition. */
  readonly store: string;
  /** A source for each of the job's inputs. */
  readonly sources: { readonly [N in keyof Raws]: Source<Raws[N]> };
  /** An ordinary sink gets each output at least once, and a transactional one exactly once. */
  readonly sink?: Sink<O> | TransactionalSink<O>;
  /** A sink for each name that handlers give to `emitTo`. */
  readonly sideSinks?: Readonly<Record<string, Sink<unknown>>>;
  /** How many records may be in hand at once. Default: 1,024. */
  readonly concurrency?: number;
  /** Default: 100 ms. */
  readonly commitEvery?: Duration;
  /** Commit sooner, after this many records and events. Default: 50,000. */
  readonly commitRecords?: number;
  /** A record dated further ahead of the clock is rejected. Default: 10 minutes; at most the server's limit. */
  readonly maxAhead?: Duration;
  /** Apply declarations that differ from the stored ones. */
  readonly update?: boolean;
  /** The run fails if a handler takes longer. Default: 60 s. */
  readonly handlerTimeout?: Duration;
  /** Maps the old name of a state or an input to its new one, which takes over its entries or its position. */
  readonly renamed?: Readonly<Record<string, string>>;
  /** States and inputs that the job has dropped on purpose. The store keeps what they hold. */
  readonly retired?: readonly string[];
  /** The job has the stores NAME-0 and so on. The claim fails with PARTITIONS_CHANGED if they were made for another count. */
  readonly partitions?: { readonly name: string; readonly count: number };
  /** Called after each claim, before anything is read. */
  onClaim?(claim: WorkerClaim): void | Promise<void>;
  /** Called once a commit is on disk. The next commit waits for it. */
  onCommit?(positions: Positions): void | Promise<void>;
  /** Called with the cause each time that the worker is going to claim again and replay. */
  onRetry?(error: Error): void;
}

export type JobMessage = MessageInitShape<typeof JobSchema>;

/** Checks the options, and gives what the server needs to know of them and of the job. */
export function jobMessage(plan: Plan, options: WorkerOptions<unknown, unknown>): JobMessage {
  const { concurrency, commitEvery, commitRecords, maxAhead, handlerTimeout, renamed, retired } = options;
  return {
    inputs: plan.inputs.map(({ name, isBroadcast, disorderMs, idleAfterMs, ordered, functions }) => ({
      name,
      broadcast: isBroadcast,
      timed: functions.time !== undefined,
      disorderMs: BigInt(disorderMs),
      idleAfterMs: BigInt(idleAfterMs),
      handlesLate: functions.onLate !== undefined,
      ordered: ordered !== undefined,
    })),
    handlesTimers: plan.onTimer !== undefined,
    handlesExpiries: plan.onExpiry !== undefined,
    handlesWindows: plan.onWindow !== undefined,
    watermarkStepMs: BigInt(plan.watermarkStepMs),
    concurrency: ifGiven(concurrency, (count) => checkLimit('concurrency', count)),
    commitEveryMs: ifGiven(commitEvery, (every) => BigInt(toTimeoutMs(every, 'commitEvery'))),
    commitRecords: ifGiven(commitRecords, (count) => checkLimit('commitRecords', count)),
    maxAheadMs: ifGiven(maxAhead, (ahead) => BigInt(toMilliseconds(ahead, 'maxAhead'))),
    handlerTimeoutMs: ifGiven(handlerTimeout, (limit) => BigInt(toMilliseconds(limit, 'handlerTimeout', 1))),
    renamed: { ...renamed },
    retired: [...(retired ?? [])],
    outbox: isTransactional(options.sink),
    partitions: ifGiven(options.partitions, ({ name, count }) => ({
      name,
      count: checkLimit('partitions.count', count),
    })),
  };
}

function ifGiven<T, U>(option: T | undefined, convert: (given: T) => U): U | undefined {
  return option === undefined ? undefined : convert(option);
}
