import { setTimeout as sleep } from 'node:timers/promises';
import { closed, EbbError } from '../errors.js';
import { PipelineRequestSchema, StateService } from '../gen/ebbstore/v1/state_service_pb.js';
import { LateWrites } from '../state/late-writes.js';
import { type Connection, encode } from './connection.js';
import { OperationStream } from './operation-stream.js';

const RECONNECT_PAUSE_MS = 20;
/** Calls that the server turned away before it ran anything. */
const REFUSALS: readonly string[] = ['UNAUTHENTICATED', 'UNIMPLEMENTED'];

/** A store's operations over Pipeline. The stream is open only while in use, so an idle client holds nothing. */
export class Pipeline extends OperationStream {
  readonly isAtomic = false;
  lateWrites = new LateWrites(false);
  private isConnecting = false;

  constructor(
    private readonly connection: Connection,
    store: string,
  ) {
    const { timeoutMs, maxPendingBytes } = connection;
    super({ header: encode(PipelineRequestSchema, { store }), resultsField: 1, timeoutMs, maxPendingBytes });
  }

  /** Waits for all that was run before, and reports the late writes among it. */
  async flush(): Promise<void> {
    const { lateWrites } = this;
    this.lateWrites = new LateWrites(false);
    await this.flushed();
    LateWrites.report([lateWrites]);
  }

  /** Gives the late writes, for the client to report with those of its other stores. */
  async close(): Promise<LateWrites> {
    this.refusal = closed('The client is closed.');
    await this.flushed();
    this.onIdle();
    return this.lateWrites;
  }

  protected onStranded(): void {
    void this.connect(0);
  }

  protected onEnded(
    error = new EbbError('UNAVAILABLE', 'UNAVAILABLE', 'The server ended the stream.'),
  ): void {
    // A server that shuts down in good order has answered all that it ran.
    if (error.reason === 'SHUTTING_DOWN') this.takeBackSent();
    else this.failSent(error, (step) => step.isWrite && !REFUSALS.includes(error.code));
    if (!this.isEmpty) void this.connect(RECONNECT_PAUSE_MS);
  }

  protected override onIdle(): void {
    this.call?.stream.end();
    this.call = undefined;
  }

  private async connect(pauseMs: number): Promise<void> {
    if (this.isConnecting) return;
    this.isConnecting = true;
    try {
      if (pauseMs > 0) await sleep(pauseMs);
      await this.connection.ready();
      if (!this.isEmpty) this.attach(this.connection.start(StateService.method.pipeline));
    } catch (thrown) {
      this.failAll(thrown);
    } finally {
      this.isConnecting = false;
    }
  }
}
