import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../client.js';
import { closed, EbbError, hasReason, ignore, invalid } from '../errors.js';
import type { States } from '../state/definitions.js';
import { checkTime } from '../wire/step.js';
import { checkPlan, type Job, type Plan } from './job.js';
import { Run } from './run.js';
import { type JobMessage, jobMessage, type WorkerOptions } from './settings.js';
import type { Source } from './source.js';
import { SinkUnavailableError } from './transactional-sink.js';

/** Errors that a replay may get past. */
const SETBACKS = ['INTERNAL', 'DEADLINE_EXCEEDED', 'TRANSACTION_TIMEOUT', 'LIMIT_REACHED', 'DISK_FULL'];
/** Setbacks in a row, outages aside, after which trying again is taken to be of no use. */
const MAX_SETBACKS = 8;
const FIRST_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 1000;

export interface DrainOptions {
  /** Where the watermark goes. Default: the present, or the highest time seen if that is later. */
  readonly toMs?: number;
  /** Goes far enough for every pending event, also those dated after the present. */
  readonly all?: boolean;
}

export function createWorker<S extends States, O, Raws>(
  client: Client,
  job: Job<S, O, Raws>,
  options: WorkerOptions<NoInfer<O>, NoInfer<Raws>>,
): Worker {
  return new Worker(client, job.plan, options as WorkerOptions<unknown, unknown>);
}

/** Runs a job on one store, so that state, timers and positions change exactly once per record. */
export class Worker {
  private readonly job: JobMessage;
  private readonly sources: Readonly<Record<string, Source>>;
  private readonly ownerId = randomBytes(16);
  /** Later claims resume, so that a worker that was replaced while it was cut off stays out. */
  private hasClaimed = false;
  private stopping = new AbortController();
  private isAbandoned = false;
  private current: Run | undefined;
  private running: Promise<void> | undefined;

  constructor(
    private readonly client: Client,
    private readonly plan: Plan,
    private readonly options: WorkerOptions<unknown, unknown>,
  ) {
    checkPlan(plan);
    this.job = jobMessage(plan, options);
    this.sources = options.sources as Record<string, Source>;
    const unfed = plan.inputs.find(({ name }) => !this.sources[name]);
    if (unfed) throw invalid(`The input "${unfed.name}" has no source.`);
  }

  /** Works until the sources end or it is stopped, and keeps all state. It rejects with FENCED if it is replaced. */
  run(): Promise<void> {
    return this.begin(undefined);
  }

  /** Like `run`, but when the sources end it moves the watermark on, so that pending events fire. */
  async drain({ toMs, all }: DrainOptions = {}): Promise<void> {
    if (toMs === undefined)
      return this.begin({ case: 'drain', value: { target: { case: 'all', value: all ?? false } } });
    if (all) throw invalid('Give `toMs` or `all`, and not both.');
    const value = BigInt(checkTime('toMs', toMs));
    return this.begin({ case: 'drain', value: { target: { case: 'toMs', value } } });
  }

  /** Commits what is in hand, lets go of the store, and waits for the server's word. Settles as `run` does. */
  async stop(): Promise<void> {
    this.stopping.abort();
    this.current?.stop();
    await this.running;
  }

  /** Rolls back to the last commit and lets go at once, without waiting for handlers. */
  async abandon(): Promise<void> {
    this.isAbandoned = true;
    this.current?.fail(closed('The worker has abandoned the store.'));
    await this.stop().catch(ignore);
  }

  private begin(mode: JobMessage['mode']): Promise<void> {
    if (this.running) return Promise.reject(invalid('The worker is running already.'));
    this.stopping = new AbortController();
    this.isAbandoned = false;
    this.running = this.keepClaiming({ ...this.job, mode } as JobMessage).finally(() => {
      this.running = undefined;
    });
    return this.running;
  }

  private async keepClaiming(job: JobMessage): Promise<void> {
    const { signal } = this.stopping;
    const { ownerId } = this;
    for (let outages = 0, setbacks = 0; !signal.aborted; ) {
      let run: Run | undefined;
      try {
        run = await Run.claim(this.client.connection, this.plan, this.options, {
          job,
          ownerId,
          resume: this.hasClaimed,
          signal,
        });
        this.hasClaimed = true;
        this.current = run;
        if (signal.aborted) run.stop();
        run.start(this.sources).catch(run.fail);
        return await run.ended;
      } catch (thrown) {
        if (hasReason(thrown, 'REPLAY')) continue;
        if (this.isAbandoned || thrown === signal.reason) return;
        const isSinkAway = thrown instanceof SinkUnavailableError;
        if (!isSinkAway && !(thrown instanceof EbbError)) throw thrown;
        if (run && (!isSinkAway || run.publishing?.hasPublished)) outages = 0;
        if (run?.hasProgressed) setbacks = 0;
        const isOutage = isSinkAway || thrown.code === 'UNAVAILABLE' || thrown.code === 'CANCELLED';
        if (!isOutage && (!SETBACKS.includes(thrown.reason) || ++setbacks > MAX_SETBACKS)) throw thrown;
        // Whoever stops a worker must hear if its last commit, or the letting go, is in doubt.
        if (signal.aborted && run) throw thrown;
        if (signal.aborted) return;
        this.options.onRetry?.(thrown);
        const pauseMs = Math.min(FIRST_PAUSE_MS * 2 ** Math.max(outages++, setbacks), LONGEST_PAUSE_MS);
        await sleep(pauseMs, undefined, { signal }).catch(ignore);
      } finally {
        this.current = undefined;
      }
    }
  }
}
