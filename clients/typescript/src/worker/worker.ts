import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../client.js';
import { ignore, invalid } from '../errors.js';
import type { States } from '../state/definitions.js';
import { Decoder } from './arrival.js';
import { Feed, takeNext } from './feeds.js';
import { checkPlan, type Job, type Plan } from './job.js';
import { Processor } from './processor.js';
import { isOutage, isSetback, Replay, Suspects } from './recovery.js';
import { type Settings, settingsOf, type WorkerOptions } from './settings.js';
import type { Source } from './source.js';
import { Tenure } from './tenure.js';

/** Setbacks in a row, outages aside, after which trying again is taken to be of no use. */
const MAX_SETBACKS = 8;
const FIRST_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 1000;

export interface DrainOptions {
  /** Where the watermark goes. Default: the present, or the highest time seen if that is later. */
  readonly toMs?: number;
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
  private readonly settings: Settings;
  private readonly ownerId = randomBytes(16);
  private readonly suspects = new Suspects();
  private hasClaimed = false;
  private setbacks = 0;
  private stopping = new AbortController();
  private isAbandoned = false;
  private processor: Processor | undefined;
  private running: Promise<void> | undefined;

  constructor(
    private readonly client: Client,
    private readonly plan: Plan,
    private readonly options: WorkerOptions<unknown, unknown>,
  ) {
    checkPlan(plan);
    this.settings = settingsOf(options, () => {
      this.setbacks = 0;
      this.suspects.widen();
    });
    const unfed = plan.inputs.find(({ name }) => !this.settings.sources[name]);
    if (unfed) throw invalid(`The input "${unfed.name}" has no source.`);
  }

  /** Works until the sources end or it is stopped, and keeps all state. It rejects with FENCED if it is replaced. */
  run(): Promise<void> {
    return this.begin(undefined);
  }

  /** Like `run`, but when the sources end it moves the watermark on, so that pending timers and expiries fire. */
  drain(options: DrainOptions = {}): Promise<void> {
    return this.begin(options);
  }

  /** Commits what is in hand, lets go of the store, and waits for the server's word. Settles as `run` does. */
  async stop(): Promise<void> {
    this.stopping.abort();
    if (this.processor) this.processor.isStopping = true;
    this.processor?.changed.ring();
    await this.running;
  }

  /** Rolls back to the last commit and lets go at once, without waiting for handlers. */
  async abandon(): Promise<void> {
    this.isAbandoned = true;
    this.processor?.fail(new Replay());
    await this.stop().catch(ignore);
  }

  private begin(drain: DrainOptions | undefined): Promise<void> {
    if (this.running) return Promise.reject(invalid('The worker is running already.'));
    this.stopping = new AbortController();
    this.isAbandoned = false;
    this.setbacks = 0;
    this.running = this.keepClaiming(drain).finally(() => {
      this.running = undefined;
    });
    return this.running;
  }

  private async keepClaiming(drain: DrainOptions | undefined): Promise<void> {
    const { signal } = this.stopping;
    for (let outages = 0; !signal.aborted; ) {
      let tenure: Tenure | undefined;
      try {
        tenure = await this.claim();
        outages = 0;
        return await this.serve(tenure, drain);
      } catch (thrown) {
        if (thrown instanceof Replay) continue;
        if (this.isAbandoned || thrown === signal.reason) return;
        if (!isSetback(thrown) || (!isOutage(thrown) && ++this.setbacks > MAX_SETBACKS)) throw thrown;
        // Whoever stops a worker must hear if its last commit, or the letting go, is in doubt.
        if (signal.aborted && tenure) throw thrown;
        if (signal.aborted) return;
        this.options.onRetry?.(thrown as Error);
        const pauseMs = Math.min(FIRST_PAUSE_MS * 2 ** Math.max(outages++, this.setbacks), LONGEST_PAUSE_MS);
        await sleep(pauseMs, undefined, { signal }).catch(ignore);
      }
    }
  }

  private claim(): Promise<Tenure> {
    return Tenure.claim(this.client.connection, this.settings.store, this.plan, {
      ownerId: this.ownerId,
      // So that a worker that was replaced while it was cut off stays out.
      resume: this.hasClaimed,
      update: this.settings.update,
      signal: this.stopping.signal,
      onClaimed: () => {
        this.hasClaimed = true;
      },
    });
  }

  private async serve(tenure: Tenure, drain: DrainOptions | undefined): Promise<void> {
    const processor = new Processor(this.plan, tenure, this.settings, this.suspects);
    const reading = new AbortController();
    this.processor = processor;
    processor.isStopping = this.stopping.signal.aborted;
    try {
      await processor.unlessFailed(Promise.resolve(this.options.onClaim?.(tenure.owner)));
      await processor.resume();
      await this.pump(processor, this.openFeeds(tenure, processor, reading.signal));
      if (drain && !processor.isStopping) {
        await processor.advance(
          this.plan.inputs,
          drain.toMs ?? Math.max(Date.now(), tenure.progress.highestMs),
        );
      }
      await processor.commit();
      await processor.committed();
      await tenure.owner.release();
    } catch (thrown) {
      // What surfaced here may only follow from an earlier failure.
      processor.fail(thrown);
      processor.check();
    } finally {
      this.processor = undefined;
      reading.abort();
      tenure.owner.abandon();
    }
  }

  private openFeeds(tenure: Tenure, processor: Processor, signal: AbortSignal): Feed[] {
    const decoder = new Decoder(tenure.limits, this.settings.maxAheadMs);
    const listener = {
      onChange: processor.changed.ring,
      onPassed: tenure.pass.bind(tenure),
      onError: processor.fail,
    };
    // A rule comes before the records of its own time.
    const inputs = this.plan.inputs.toSorted((a, b) => Number(b.isBroadcast) - Number(a.isBroadcast));
    return inputs.map((input) => {
      const start = { position: tenure.owner.positions.get(input.name), signal };
      return new Feed(input, this.settings.sources[input.name] as Source, start, decoder, listener);
    });
  }

  private async pump(processor: Processor, feeds: readonly Feed[]): Promise<void> {
    let isTickDue = true;
    const ticker = setInterval(() => {
      isTickDue = true;
      processor.changed.ring();
    }, this.settings.commitEveryMs);
    try {
      for (processor.check(); !processor.isStopping; processor.check()) {
        if (isTickDue || processor.isFull) {
          const idle = feeds.filter((feed) => feed.turnsIdle()).map(({ input }) => input);
          if (idle.length > 0) await processor.advance(idle, 'idle');
          await processor.commit();
          await processor.fireProcessingEvents();
          isTickDue = false;
          if (processor.isStopping) return;
        }
        const arrival = processor.hasRoom ? takeNext(feeds) : undefined;
        if (!arrival && feeds.every((feed) => feed.isEnded)) return;
        const wait = arrival ? processor.take(arrival) : processor.changed.wait();
        if (wait) await wait;
      }
    } finally {
      clearInterval(ticker);
    }
  }
}
