import type { Logger } from 'pino';
import { type Clock, pause } from '../../base/clock.js';
import { Semaphore } from '../../base/concurrency/semaphore.js';
import { EventWatch } from '../../store/event-watch.js';
import { Cleaner } from '../../store/maintenance/cleaner.js';
import type { Store } from '../../store/store.js';

export const CLEANUP_TICK_MS = 100;

interface StoreCleanup {
  readonly watch: EventWatch;
  readonly cleaner: Cleaner;
  draining: Promise<void> | undefined;
}

/** Drives the background cleanup and the event notices of all stores. */
export class CleanupSchedule {
  private readonly stores = new Map<Store, StoreCleanup>();
  /** Allows one cleanup slice for each turn of the event loop, however many stores have work. */
  private readonly slices = new Semaphore();

  constructor(private readonly log: Logger) {}

  add(store: Store): void {
    const watch = new EventWatch(store);
    this.stores.set(store, { watch, cleaner: new Cleaner(store, watch), draining: undefined });
    store.closed.addEventListener('abort', () => this.stores.delete(store));
  }

  watchOf(store: Store): EventWatch {
    store.closed.throwIfAborted();
    return (this.stores.get(store) as StoreCleanup).watch;
  }

  async run(clock: Clock, signal: AbortSignal): Promise<void> {
    for (
      await pause(clock, CLEANUP_TICK_MS, signal);
      !signal.aborted;
      await pause(clock, CLEANUP_TICK_MS, signal)
    ) {
      void this.tick(signal);
    }
  }

  /** Starts cleanup in each store that has work, and resolves when all of them have finished. */
  async tick(signal?: AbortSignal): Promise<void> {
    const drains: Promise<void>[] = [];
    for (const [store, cleanup] of this.stores) {
      if (!store.isServing) continue;
      cleanup.watch.check();
      if (!cleanup.draining && cleanup.cleaner.hasWork) {
        cleanup.draining = this.drain(store, cleanup.cleaner, signal).finally(() => {
          cleanup.draining = undefined;
        });
      }
      if (cleanup.draining) drains.push(cleanup.draining);
    }
    await Promise.all(drains);
  }

  private async drain(store: Store, cleaner: Cleaner, signal: AbortSignal | undefined): Promise<void> {
    try {
      for (let isDone = false; !isDone && !signal?.aborted; ) {
        // Wait outside the store's write lock, so that its writers do not wait for other stores' cleanup.
        await this.slices.run(() => store.context.pacer.giveWay());
        isDone = await cleaner.step();
      }
    } catch (error) {
      if (store.isServing) this.log.error({ store: store.name, err: error }, 'Cleanup failed');
    }
  }
}
