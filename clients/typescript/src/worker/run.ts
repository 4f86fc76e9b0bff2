// One claim's run of a job, over the protocol in docs/internals/worker-protocol.md. After a failure it is thrown away.
import { fromBinary } from '@bufbuild/protobuf';
import { closed, ignore } from '../errors.js';
import {
  CallFailureSchema,
  CommittedSchema,
  JobService,
  PullSchema,
  RunRequestSchema,
} from '../gen/ebbstore/v1/job_service_pb.js';
import type { Position } from '../gen/ebbstore/v1/operation_pb.js';
import type { States } from '../state/definitions.js';
import { openRequest, positionsOf } from '../store/declaration.js';
import { StoreOwner } from '../store/owner.js';
import { type Connection, encode } from '../transport/connection.js';
import { RunStream } from '../transport/run-stream.js';
import { Reader } from '../wire/reader.js';
import { errorOf } from '../wire/step.js';
import { Calls } from './calls.js';
import { readChains } from './chain.js';
import { HandlerError } from './handler-error.js';
import type { Plan } from './job.js';
import { Outbox } from './outbox.js';
import { Publishing } from './publishing.js';
import { Records } from './records.js';
import type { JobMessage, WorkerOptions } from './settings.js';
import type { Source, SourceLog } from './source.js';
import { isTransactional } from './transactional-sink.js';

export interface ClaimOptions {
  readonly job: JobMessage;
  readonly ownerId: Uint8Array;
  readonly resume: boolean;
  readonly signal?: AbortSignal;
}

export class Run {
  readonly records: Records;
  /** Only for a transactional sink. */
  readonly publishing: Publishing | undefined;
  /** Resolves once the last commit is on disk and its hooks have run. The first failure rejects it at once. */
  readonly ended: Promise<void>;
  /** Whether a commit has moved a position. */
  hasProgressed = false;
  onStepped: () => void = ignore;
  private readonly calls: Calls;
  private readonly stateNames: readonly string[];
  private readonly positions: Map<string, bigint>;
  private readonly over = new AbortController();
  /** The user's hooks and sinks run one after another. */
  private hooks = Promise.resolve();
  private phase: 'opening' | 'starting' | 'started' = 'opening';
  private isStopping = false;

  static async claim(
    connection: Connection,
    plan: Plan,
    options: WorkerOptions<unknown, unknown>,
    { job, ownerId, resume, signal }: ClaimOptions,
  ): Promise<Run> {
    const { store, update } = options;
    const stream = new RunStream(connection);
    const request = encode(RunRequestSchema, {
      claim: openRequest(store, plan.states, { update }),
      ownerId,
      resume,
      job,
    });
    const claim = await stream.claim(JobService.method.run, request, { signal });
    const owner = new StoreOwner(connection, { store, stream, claim, ownerId }, {});
    return new Run(plan, options, stream, owner, claim.positions);
  }

  private constructor(
    private readonly plan: Plan,
    private readonly options: WorkerOptions<unknown, unknown>,
    readonly stream: RunStream,
    readonly owner: StoreOwner<States>,
    private readonly claimed: readonly Position[],
  ) {
    const { sink, store } = options;
    this.publishing = isTransactional(sink) ? new Publishing(sink, store) : undefined;
    this.records = new Records(stream, plan.inputs);
    this.calls = new Calls(plan, stream, this.records, new Outbox(options));
    this.stateNames = Object.keys(plan.states);
    this.positions = new Map(owner.positions);
    const { signal } = this.over;
    this.ended = new Promise((resolve, reject) => {
      signal.addEventListener('abort', () => reject(signal.reason));
      void stream.ended.then((error) => (error ? this.fail(error) : this.finish().then(resolve)));
    });
    this.ended.then(() => this.fail(closed('The run has ended.')), ignore);
  }

  /** Calls the user's `onClaim`, and begins to read the sources that are given. */
  async start(sources?: Readonly<Record<string, Source>>): Promise<void> {
    const { signal } = this.over;
    await this.options.onClaim?.(this.owner);
    const marker = this.publishing ? await this.publishing.open() : '';
    if (marker === undefined || (this.publishing && this.isStopping)) return this.owner.release();
    this.phase = 'starting';
    await this.stream.start(marker, (response) => this.receive(response));
    this.phase = 'started';
    if (this.isStopping) return this.stop();
    if (signal.aborted || !sources) return;
    this.plan.inputs.forEach(({ name }, index) => {
      const start = { position: this.owner.positions.get(name), log: this.logOf(name), signal };
      this.records.feed(index, sources[name] as Source, start).catch(this.fail);
    });
  }

  stop(): void {
    this.isStopping = true;
    if (this.phase === 'started') this.stream.signal(12);
    // A sink that is away might never open. What the outbox holds then waits for the next owner.
    else if (this.phase === 'opening') void this.publishing?.close();
  }

  /** Rolls back to the last commit. */
  readonly fail = (error: unknown): void => {
    if (this.over.signal.aborted) return;
    this.over.abort(error);
    this.calls.end(error);
    this.stream.abandon();
    void this.publishing?.close();
  };

  private async finish(): Promise<void> {
    await this.hooks;
    if (this.phase === 'started') await this.publishing?.close();
  }

  private logOf(input: string): SourceLog | undefined {
    const { logId = '', logEpoch } = this.claimed.find(({ source }) => source === input) ?? {};
    return logId || logEpoch !== undefined ? { id: logId, epoch: logEpoch } : undefined;
  }

  private receive(response: Buffer): void {
    const { calls, stream } = this;
    const carried: Reader[] = [];
    const called: Reader[] = [];
    const released: number[][] = [];
    let marker: string | undefined;
    for (let reader = new Reader(response), field = reader.next(); field !== 0; field = reader.next()) {
      if (field === 2) calls.answer(reader.message());
      else if (field === 3) carried.push(reader.message());
      else if (field === 4) called.push(reader.message());
      else if (field === 5) {
        const { input, records } = fromBinary(PullSchema, reader.view());
        this.records.pull(input, records);
      } else if (field === 6) calls.outbox.order(reader.message());
      else if (field === 7) this.afterHooks(() => this.deliver());
      else if (field === 8) this.afterHooks(this.committed.bind(this, reader.copy()));
      else if (field === 9) stream.signal(10);
      else if (field === 10) this.afterHooks(this.onStepped);
      else if (field === 12) released.push(reader.integers());
      else if (field === 13) this.publishing?.batches.push(reader.view());
      else if (field === 14) marker = reader.text();
      else if (field === 11) {
        const failure = fromBinary(CallFailureSchema, reader.view());
        this.fail(
          new HandlerError(
            failure,
            failure.cause ? errorOf(failure.cause) : calls.causes.get(Number(failure.call)),
          ),
        );
      }
    }
    if (called.length > 0) calls.start(readChains(called, carried, this.stateNames));
    for (const numbers of released) for (const number of numbers) this.records.inHand.delete(number);
    if (marker) this.publishing?.publish(marker).then(() => stream.signal(15), this.fail);
  }

  private afterHooks(hook: () => void | Promise<void>): void {
    this.hooks = this.hooks.then(hook).catch(this.fail);
  }

  private async deliver(): Promise<void> {
    if (this.over.signal.aborted) return;
    this.calls.causes.clear();
    await this.calls.outbox.deliver((batch) => {
      this.stream.request.bytes(14, batch);
      this.stream.sendSoon();
    });
    this.stream.signal(9);
  }

  private async committed(message: Buffer): Promise<void> {
    const sources = this.options.sources as Readonly<Record<string, Source>>;
    for (const [name, position] of positionsOf(fromBinary(CommittedSchema, message).positions)) {
      this.hasProgressed = true;
      this.positions.set(name, position);
      await sources[name]?.committed?.(position);
    }
    await this.options.onCommit?.(new Map(this.positions));
  }
}
