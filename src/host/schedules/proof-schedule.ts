import type { Logger } from 'pino';
import { pause } from '../../base/clock.js';
import { currentCheckpoint } from '../../checkpoint/manifest/manifest.js';
import { HISTORY_MS } from '../../checkpoint/manifest/thinning.js';
import type { Store } from '../../store/store.js';
import type { StoreRegistry } from '../store-registry.js';
import type { CheckpointSchedule } from './checkpoint-schedule.js';

const LOOK_EVERY_MS = 60_000;
/** Verifying costs a whole restore, so it happens no more often than this for one store. */
const LEAST_GAP_MS = 3_600_000;

/**
 * Retention spares the last checkpoint that is known to restore, and with it the keys that were erased since. When that
 * one has outlived the history, this verifies the newest, which takes its place.
 */
export class ProofSchedule {
  private readonly triedAtMs = new WeakMap<Store, number>();

  constructor(
    private readonly registry: StoreRegistry,
    private readonly checkpoints: CheckpointSchedule,
    private readonly verifyNewest: (store: string) => Promise<unknown>,
    private readonly log: Logger,
  ) {}

  async run(signal: AbortSignal): Promise<void> {
    const { clock } = this.registry.context;
    for (; !signal.aborted; await pause(clock, LOOK_EVERY_MS, signal)) {
      for (const store of this.registry.stores) {
        if (signal.aborted || !this.isDue(store)) continue;
        this.triedAtMs.set(store, clock.monotonicMs());
        await this.verifyNewest(store.name).catch((err: unknown) => {
          if (!signal.aborted)
            this.log.warn({ store: store.name, err }, 'Could not verify the newest checkpoint');
        });
      }
    }
  }

  private isDue(store: Store): boolean {
    const { clock } = store.context;
    const { manifest, fence } = this.checkpoints.publisherOf(store);
    const proven = manifest?.checkpoints.find(({ id }) => id === manifest.provenId);
    const current = manifest && currentCheckpoint(manifest);
    if (!proven || !current || proven === current || proven.isSavepoint || fence.isDeposed) return false;
    const { maxAgeMs = HISTORY_MS } = this.checkpoints.options.retention;
    return (
      clock.nowMs() - proven.createdAtMs >= Math.min(maxAgeMs, HISTORY_MS) &&
      clock.monotonicMs() - (this.triedAtMs.get(store) ?? -Infinity) >= LEAST_GAP_MS
    );
  }
}
