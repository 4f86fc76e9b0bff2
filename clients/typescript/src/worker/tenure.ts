// One claim of the store, and what the worker keeps there besides the job's state: positions and event time.
import { ignore } from '../errors.js';
import { AdminService, type Limits } from '../gen/ebbstore/v1/admin_service_pb.js';
import type { Positions } from '../store/declaration.js';
import { claimStore, type OwnOptions, StoreOwner } from '../store/owner.js';
import type { Connection } from '../transport/connection.js';
import type { OwnStream } from '../transport/own-stream.js';
import type { Input, Plan } from './job.js';
import { PROGRESS_STATE, Progress, progressState } from './progress.js';

type WorkerOwner = StoreOwner<{ [PROGRESS_STATE]: typeof progressState }>;

export interface TenureOptions extends OwnOptions {
  onClaimed?(): void;
}

export class Tenure {
  onFailure: (error: unknown) => void = ignore;
  /** Leaves room for the handlers in flight, and for what the store adds to each write. */
  readonly commitWeight: number;
  private readonly stored: Map<string, bigint>;
  private readonly lastOffsets = new Map<Input, number | bigint>();
  private savedProgress: string;

  static async claim(
    connection: Connection,
    store: string,
    plan: Plan,
    options: TenureOptions,
  ): Promise<Tenure> {
    const { limits } = await connection.unary(
      AdminService.method.describeServer,
      {},
      { signal: options.signal },
    );
    const states = { ...plan.states, [PROGRESS_STATE]: progressState };
    const watermarkInputs = plan.inputs.filter((input) => input.hasWatermark).map(({ name }) => name);
    const claimed = await claimStore(connection, store, states, { ...options, watermarkInputs });
    options.onClaimed?.();
    const owner = new StoreOwner(connection, claimed, states);
    try {
      // Not in `transaction`, whose tracking of callers would slow every promise of the process before Node 24.
      const saved = await owner.states[PROGRESS_STATE].values();
      await owner.commit();
      return new Tenure(
        owner,
        claimed.stream,
        limits as Limits,
        new Progress(plan, saved, owner.watermarkMs),
      );
    } catch (thrown) {
      owner.abandon();
      throw thrown;
    }
  }

  private constructor(
    readonly owner: WorkerOwner,
    readonly stream: OwnStream,
    readonly limits: Limits,
    readonly progress: Progress,
  ) {
    this.commitWeight = Number(limits.transactionBytes) / 2;
    this.stored = new Map(owner.positions);
    this.savedProgress = JSON.stringify(progress.toSaved());
  }

  /** Notes that the record at that offset is part of the open transaction. */
  pass(input: Input, offset: number | bigint): void {
    this.lastOffsets.set(input, offset);
  }

  /** All positions, with those that have moved. */
  positions(moved: Positions): Positions {
    for (const [name, position] of moved) this.stored.set(name, position);
    return new Map(this.stored);
  }

  /** Says whether events are due. */
  async sendWatermarks(): Promise<boolean> {
    const { owner, progress } = this;
    const answers = await Promise.all(
      progress.takeUnsent().map(([input, to]) => owner.advanceWatermark(to, input)),
    );
    const clocks = answers.at(-1);
    progress.watermarkMs = Math.max(progress.watermarkMs, clocks?.watermarkMs ?? -Infinity);
    return clocks?.eventsDue ?? false;
  }

  /** Adds positions and event time to the transaction, and gives the positions that moved. */
  sendProgress(): Positions {
    const moved = new Map([...this.lastOffsets].map(([{ name }, offset]) => [name, BigInt(offset) + 1n]));
    this.lastOffsets.clear();
    for (const [name, position] of moved) this.watch(this.owner.setPosition(name, position));
    const saved = this.progress.toSaved();
    const text = JSON.stringify(saved);
    if (text !== this.savedProgress) this.watch(this.owner.states[PROGRESS_STATE].replace([saved]));
    this.savedProgress = text;
    return moved;
  }

  /** For an operation whose answer nothing waits for. */
  watch(operation: Promise<unknown>): void {
    operation.catch(this.onFailure);
  }
}
