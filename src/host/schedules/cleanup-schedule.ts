import type { Logger } from 'pino';
import { type Clock, pause } from '../../base/clock.js';
import { Semaphore } from '../../base/concurrency/semaphore.js';
import { EventWatch } from '../../store/event-watch.js';
import { Cleaner } from '../../store/maintenance/cleaner.js';
import type { Store } from '../../store/store.js';

export const CLEANUP_TICK_MS = 100;

interface Tended {
  readonly watch: EventWatch;
  readonly cleaner: Cleaner;
  draining: Promise<void> | undefined;
}

/** Drives the background cleanup and the event notices of all stores. */
export class CleanupSchedule {
  private readonly stores = new Map<Store, Tended>();
  /** One slice for each turn of the event loop, however many stores have work. */
  private readonly slices = new Semaphore();

  constructor(private readonly log: Logger) {}

  add(store: Store): void {
    const watch = new EventWatch(store);
    this.stores.set(store, { watch, cleaner: new Cleaner(store, watch), draining: undefined });
    store.closed.addEventListener('abort', () => this.stores.delete(store));
  }

  watchOf(store: Store): EventWatch {
    store.closed.throwIfAborted();
    return (this.stores.get(store) as Tended).watch;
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

  /** Starts cleanup where there is work. Resolves when that is done. */
  async tick(signal?: AbortSignal): Promise<void> {
    const drains: Promise<void>[] = [];
    for (const [store, tended] of this.stores) {
      if (!store.isServing) continue;
      tended.watch.check();
      if (!tended.draining && tended.cleaner.hasWork) {
        tended.draining = this.drain(store, tended.cleaner, signal).finally(() => {
          tended.draining = undefined;
        });
      }
      if (tended.draining) drains.push(tended.draining);
    }
    await Promise.all(drains);
  }

  private async drain(store: Store, cleaner: Cleaner, signal: AbortSignal | undefined): Promise<void> {
    try {
      for (let isDone = false; !isDone && !signal?.aborted; ) {
        // Outside the store's turn, so that its writers do not wait for other stores' cleanup.
        await this.slices.run(() => store.context.pacer.giveWay());
        isDone = await cleaner.step();
      }
    } catch (error) {
      if (store.isServing) this.log.error({ store: store.name, err: error }, 'Cleanup failed');
    }
  }
}
