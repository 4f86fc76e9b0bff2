import { type DescMethod, fromBinary } from '@bufbuild/protobuf';
import { toTimeoutMs } from '../duration.js';
import { closed, type EbbError, hasReason, ignore, invalid } from '../errors.js';
import { type Claim, ClaimSchema } from '../gen/ebbstore/v1/state_service_pb.js';
import { Reader } from '../wire/reader.js';
import { Action, Step } from '../wire/step.js';
import type { CallOptions, Connection } from './connection.js';
import { OperationStream } from './operation-stream.js';

/** One Own call. It never connects again: what was open when it ended is rolled back. */
export class OwnStream extends OperationStream {
  readonly isAtomic = true;
  readonly ended: Promise<EbbError | undefined>;
  private end: (error: EbbError | undefined) => void = ignore;
  private onClaim: ((claim: Claim) => void) | undefined;
  /** The server never saw the operation that failed, so it is for the client to refuse the commit. */
  private localFailure: { error: unknown } | undefined;
  private serverFailure: unknown;
  private readonly tasks = new Map<string, Promise<void>>();

  constructor(private readonly connection: Connection) {
    const { timeoutMs, maxPendingBytes } = connection;
    super({ header: new Uint8Array(), resultsField: 2, timeoutMs, maxPendingBytes });
    this.ended = new Promise((resolve) => {
      this.end = resolve;
    });
  }

  /** The options cover the claim alone. It has no timeout by default, since it may restore the store. */
  async claim(method: DescMethod, bytes: Uint8Array, { timeout, signal }: CallOptions): Promise<Claim> {
    const timeoutMs = timeout === undefined ? undefined : toTimeoutMs(timeout, 'timeout');
    await this.connection.ready({ signal, timeout });
    const call = this.connection.start(method);
    const cancel = (): void => call.stream.cancel();
    const timer = timeoutMs && setTimeout(() => this.abort(this.overdue(timeoutMs)), timeoutMs);
    signal?.addEventListener('abort', cancel);
    try {
      return await new Promise<Claim>((resolve, reject) => {
        this.onClaim = resolve;
        void this.ended.then(() => reject(this.refusal));
        this.attach(call);
        call.stream.write(bytes);
      });
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', cancel);
    }
  }

  get hasTasks(): boolean {
    return this.tasks.size > 0;
  }

  exclusive<T>(name: string, task: () => Promise<T>): Promise<T> {
    const result = this.tasks.get(name)?.then(task) ?? task();
    const leave = (): void => {
      if (this.tasks.get(name) === done) this.tasks.delete(name);
    };
    const done = result.then(leave, (error: unknown) => {
      this.localFailure ??= { error };
      leave();
    });
    this.tasks.set(name, done);
    return result;
  }

  commit(): Promise<void> {
    if (this.hasTasks) {
      this.localFailure ??= {
        error: invalid('Await erasures and the operations of custom folds before you commit.'),
      };
    }
    if (this.localFailure) return Promise.reject(this.localFailure.error);
    // An async function, so that a commit that fails and that nobody awaits is not passed over in silence.
    return (async () => this.run(new Step(Action.commit, undefined, ignore)))();
  }

  async rollback(): Promise<void> {
    // A fold that is half-way would write into the next transaction.
    if (this.hasTasks) await Promise.all(this.tasks.values());
    this.localFailure = undefined;
    await this.run(new Step(Action.rollback, undefined, ignore));
  }

  async release(): Promise<void> {
    this.refusal ??= closed('The owner has let go of the store.');
    await this.flushed();
    this.call?.stream.end();
    const error = await this.ended;
    if (error) throw error;
  }

  abandon(): void {
    if (this.call) this.abort(closed('The owner has abandoned the store.'));
  }

  protected override onResponse(response: Buffer): void {
    if (!this.onClaim) return;
    const reader = new Reader(response);
    if (reader.find(1)) this.onClaim(fromBinary(ClaimSchema, reader.view()));
    this.onClaim = undefined;
  }

  protected override refuse(step: Step, error: unknown): void {
    this.localFailure ??= { error };
    super.fail(step, error);
  }

  /** Gives what follows a failure the error that caused it, which says more than TRANSACTION_FAILED. */
  protected override fail(step: Step, error: unknown): void {
    if (!hasReason(error, 'TRANSACTION_FAILED')) this.serverFailure = error;
    else if (this.serverFailure instanceof Error) {
      error.cause = this.serverFailure;
      error.message += ` The failure was: ${this.serverFailure.message}`;
    }
    super.fail(step, error);
  }

  protected onStranded(): void {}

  protected onEnded(error: EbbError | undefined): void {
    this.refusal = error ?? closed('The owner has let go of the store.');
    const isCommitUnknown = this.refusal.reason !== 'SHUTTING_DOWN';
    this.failSent(this.refusal, (step) => isCommitUnknown && step.action === Action.commit);
    this.failAll(this.refusal);
    this.end(error);
  }
}
