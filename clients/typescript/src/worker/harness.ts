import { randomUUID } from 'node:crypto';
import type { Client } from '../client.js';
import { type Duration, toMilliseconds } from '../duration.js';
import { invalid } from '../errors.js';
import type { Handles, States } from '../state/definitions.js';
import { Decoder } from './arrival.js';
import { checkPlan, type Job, type Plan } from './job.js';
import { Processor } from './processor.js';
import { Replay, Suspects } from './recovery.js';
import { type Settings, settingsOf } from './settings.js';
import type { Sink, SourceRecord } from './source.js';
import { Tenure } from './tenure.js';

/** Runs a job by hand, on a new store with a manual clock. Each step commits, and gives what it emitted. */
export async function testJob<S extends States, O, Raws>(
  client: Client,
  job: Job<S, O, Raws>,
): Promise<JobHarness<S, O, Raws>> {
  checkPlan(job.plan);
  const name = `test-${randomUUID()}`;
  const tenure = await Tenure.claim(client.connection, name, job.plan, { manualClock: true });
  const { states } = await client.open(name, job.plan.states as S);
  return new JobHarness(client, job.plan, name, states, tenure);
}

export class JobHarness<S extends States, O, Raws> {
  /** Processing time. It starts at 0. */
  nowMs = 0;
  private readonly settings: Settings;
  private readonly suspects = new Suspects();
  private readonly nextOffsets = new Map<string, number>();
  private readonly outputs: O[] = [];
  private processor: Processor;

  constructor(
    private readonly client: Client,
    private readonly plan: Plan,
    readonly store: string,
    /** For looking at the committed state. */
    readonly states: Handles<S>,
    private tenure: Tenure,
  ) {
    const sink: Sink<O> = {
      write: (outputs) => {
        for (const { value } of outputs) this.outputs.push(value);
      },
    };
    this.settings = settingsOf({ store, sources: {}, sink });
    this.processor = new Processor(plan, tenure, this.settings, this.suspects);
  }

  send<N extends keyof Raws & string>(
    name: N,
    value: Raws[N],
    more: Pick<SourceRecord, 'key' | 'timeMs'> = {},
  ): Promise<O[]> {
    const offset = this.nextOffsets.get(name) ?? 0;
    this.nextOffsets.set(name, offset + 1);
    return this.step(async () => {
      const input = this.plan.inputs.find((each) => each.name === name);
      if (!input) throw invalid(`The job has no input "${name}".`);
      const decoder = new Decoder(this.tenure.limits, this.settings.maxAheadMs);
      await this.processor.take(decoder.decode(input, { ...more, offset, value }));
    });
  }

  /** Moves processing time on. */
  advanceClock(by: Duration): Promise<O[]> {
    this.nowMs += toMilliseconds(by);
    return this.step(() => this.tenure.owner.setClock(this.nowMs));
  }

  /** Moves every input's watermark to that time. */
  advanceWatermark(timeMs: number): Promise<O[]> {
    return this.step(() => this.processor.advance(this.plan.inputs, timeMs));
  }

  /** Drops the store. */
  async close(): Promise<void> {
    await this.tenure.owner.release();
    await this.client.admin.dropStore(this.store);
  }

  private async step(work: () => Promise<void>): Promise<O[]> {
    const { processor } = this;
    try {
      await processor.resume();
      await work();
      await processor.fireProcessingEvents();
      await processor.commit();
      await processor.committed();
      return this.outputs.splice(0);
    } catch (thrown) {
      // A new claim, so that a test can go on after a handler has thrown.
      processor.fail(thrown);
      this.tenure = await Tenure.claim(this.client.connection, this.store, this.plan, { manualClock: true });
      this.processor = new Processor(this.plan, this.tenure, this.settings, this.suspects);
      if (processor.failure?.error instanceof Replay) return this.step(work);
      throw processor.failure?.error;
    }
  }
}
