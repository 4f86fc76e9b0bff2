import { randomBytes, randomUUID } from 'node:crypto';
import type { Client } from '../client.js';
import { type Duration, toMilliseconds } from '../duration.js';
import { hasReason, invalid } from '../errors.js';
import type { Handles, States } from '../state/definitions.js';
import { checkTime } from '../wire/step.js';
import { checkPlan, type Job, type Plan } from './job.js';
import { Run } from './run.js';
import { type JobMessage, jobMessage, type WorkerOptions } from './settings.js';
import type { Sink, SourceRecord } from './source.js';

export interface TestOptions {
  /** Records do not move the watermark, so a test can send them in any order. Only `advanceWatermark` does. */
  readonly holdWatermark?: boolean;
}

/** Runs a job by hand, on a new store with a manual clock. Each step commits, and gives what it emitted. */
export function testJob<S extends States, O, Raws>(
  client: Client,
  job: Job<S, O, Raws>,
  options: TestOptions = {},
): Promise<JobHarness<S, O, Raws>> {
  return JobHarness.open(client, job.plan, options);
}

export class JobHarness<S extends States, O, Raws> {
  readonly store = `test-${randomUUID()}`;
  /** For looking at the committed state. */
  states!: Handles<S>;
  /** Processing time. It starts at 0. */
  nowMs = 0;
  /** All that has gone to each side output. */
  readonly sideOutputs: Record<string, unknown[]> = Object.create(null);
  private readonly outputs: O[] = [];
  private readonly ownerId = randomBytes(16);
  private readonly nextOffsets = new Map<string, number>();
  private run: Run | undefined;

  static async open<S extends States, O, Raws>(
    client: Client,
    plan: Plan,
    options: TestOptions,
  ): Promise<JobHarness<S, O, Raws>> {
    checkPlan(plan);
    const harness = new JobHarness<S, O, Raws>(client, plan, options);
    await harness.claim();
    harness.states = (await client.open(harness.store, plan.states as S)).states;
    return harness;
  }

  private constructor(
    private readonly client: Client,
    private readonly plan: Plan,
    private readonly options: TestOptions,
  ) {}

  async send<N extends keyof Raws & string>(
    name: N,
    value: Raws[N],
    more: Pick<SourceRecord, 'key' | 'timeMs'> = {},
  ): Promise<O[]> {
    const index = this.plan.inputs.findIndex((input) => input.name === name);
    if (index < 0) throw invalid(`The job has no input "${name}".`);
    const offset = this.nextOffsets.get(name) ?? 0;
    this.nextOffsets.set(name, offset + 1);
    return this.step((run) => {
      // A replay may have committed the record already.
      if (offset >= (run.owner.positions.get(name) ?? 0))
        run.records.send(index, [{ ...more, offset, value }]);
    });
  }

  /** Moves processing time on. */
  advanceClock(by: Duration): Promise<O[]> {
    this.nowMs += toMilliseconds(by);
    return this.step(undefined, [2, this.nowMs]);
  }

  /** Moves every input's watermark to that time. */
  async advanceWatermark(timeMs: number): Promise<O[]> {
    return this.step(undefined, [1, checkTime('The watermark', timeMs)]);
  }

  /** Drops the store. */
  async close(): Promise<void> {
    this.run?.stop();
    await this.run?.ended;
    await this.client.admin.dropStore(this.store);
  }

  private async claim(): Promise<Run> {
    const sinkInto = (values: unknown[]): Sink<unknown> => ({
      write: (outputs) => {
        for (const { value } of outputs) values.push(value);
      },
    });
    const sideSinkFor = (_sinks: object, side: string): Sink<unknown> => {
      this.sideOutputs[side] ??= [];
      return sinkInto(this.sideOutputs[side]);
    };
    const sideSinks = new Proxy({}, { get: sideSinkFor });
    const options: WorkerOptions<unknown, unknown> = {
      store: this.store,
      sources: {},
      sink: sinkInto(this.outputs),
      sideSinks,
    };
    const job = {
      ...jobMessage(this.plan, options),
      mode: { case: 'manual', value: this.options },
    } as JobMessage;
    const claim = { job, ownerId: this.ownerId, resume: this.run !== undefined };
    this.run = await Run.claim(this.client.connection, this.plan, options, claim);
    await this.run.start();
    return this.run;
  }

  /** `time` is a field of the contract's Step, with its value. */
  private async step(before?: (run: Run) => void, time?: [field: number, timeMs: number]): Promise<O[]> {
    const run = this.run as Run;
    const { request } = run.stream;
    try {
      before?.(run);
      const start = request.open(11);
      if (time) request.integer(...time);
      request.close(start);
      run.stream.sendSoon();
      await new Promise<void>((resolve, reject) => {
        run.onStepped = resolve;
        run.ended.catch(reject);
      });
      return this.outputs.splice(0);
    } catch (thrown) {
      // A new claim, so that a test can go on after a handler has thrown.
      await this.claim();
      if (hasReason(thrown, 'REPLAY')) return this.step(before, time);
      throw thrown;
    }
  }
}
