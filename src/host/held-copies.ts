// Finds the copy of a store that a reader may be served from. It never creates, restores or takes over a store.
import { waitAtMost } from '../base/clock.js';
import { EbbError, quote, toEbbError } from '../base/errors.js';
import type { Fence } from '../checkpoint/fencing/fence.js';
import type { Store } from '../store/store.js';
import type { CheckpointSchedule } from './schedules/checkpoint-schedule.js';
import type { StoreRegistry } from './store-registry.js';

/** How long readers wait for the repository. After that the copy serves, as it does while the repository is down. */
const PATIENCE_MS = 2000;
/** How long the repository's answer is trusted, so that readers do not make a request each. */
const TRUST_MS = 1000;

export interface HeldCopy {
  readonly store: Store;
  /** Rises each time the store is claimed, or moves to another server. */
  readonly epoch: number;
}

/** One question to the repository, which all readers of a store share. */
interface Inquiry {
  readonly waited: Promise<void>;
  endedAtMs?: number;
  error?: EbbError;
}

export class HeldCopies {
  private readonly inquiries = new WeakMap<Fence, Inquiry>();

  constructor(
    private readonly registry: StoreRegistry,
    private readonly checkpoints: CheckpointSchedule | undefined,
  ) {}

  /** Runs `work` on this server's copy. Throws STORE_NOT_FOUND if it has none, or if the store has moved away. */
  async use<T>(name: string, work: (copy: HeldCopy) => T | Promise<T>): Promise<T> {
    // The registry would wait for a claim that is still downloading the store.
    if (!this.registry.has(name))
      throw new EbbError('STORE_NOT_FOUND', `This server has no store ${quote(name)}.`);
    return this.registry.use(name, async (store) => {
      const fence = this.checkpoints?.publisherOf(store).fence;
      if (fence) await this.checkHeld(fence);
      return work({ store, epoch: Math.max(store.metadata.ownership.epoch, fence?.record.epoch ?? 0) });
    });
  }

  private async checkHeld(fence: Fence): Promise<void> {
    const { store } = fence;
    // The store may have moved while this server was down, or since its owner left.
    const isInDoubt = !fence.isConfirmed || (store.isClaimed && !store.owner);
    if (isInDoubt && !fence.isDeposed) {
      const inquiry = this.inquiryAbout(fence);
      await inquiry.waited;
      if (inquiry.error?.reason === 'STORE_UNRELATED') throw inquiry.error;
    }
    if (fence.isDeposed)
      throw new EbbError('STORE_NOT_FOUND', `The store ${quote(store.name)} has moved to another server.`);
  }

  private inquiryAbout(fence: Fence): Inquiry {
    const { clock } = this.registry.context;
    const last = this.inquiries.get(fence);
    if (last && clock.monotonicMs() - (last.endedAtMs ?? Infinity) < TRUST_MS) return last;
    const asking = fence
      .confirm()
      .catch((thrown: unknown) => {
        inquiry.error = toEbbError(thrown);
      })
      .finally(() => {
        inquiry.endedAtMs = clock.monotonicMs();
      });
    const inquiry: Inquiry = { waited: waitAtMost(clock, PATIENCE_MS, asking) };
    this.inquiries.set(fence, inquiry);
    return inquiry;
  }
}
