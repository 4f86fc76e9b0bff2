import type { Logger } from 'pino';
import { pause } from '../../base/clock.js';
import type { StoreRegistry } from '../store-registry.js';
import type { CheckpointSchedule } from './checkpoint-schedule.js';

const MEASURE_EVERY_MS = 1000;

/** Measures the free space, which other programs change too, and removes what no store needs when it runs low. */
export class DiskWatch {
  private isFreeingSpace = false;

  constructor(
    private readonly registry: StoreRegistry,
    private readonly checkpoints: CheckpointSchedule | undefined,
    private readonly log: Logger,
  ) {}

  async run(signal: AbortSignal): Promise<void> {
    const { disk, clock } = this.registry.context;
    // React without waiting for the next measurement, since a fast writer can fill the rest within a second.
    disk.onTight = () => void this.freeSpace(signal);
    for (let wasFull = false; !signal.aborted; await pause(clock, MEASURE_EVERY_MS, signal)) {
      try {
        disk.measure();
      } catch (err) {
        this.log.error({ err }, 'Could not measure the free space');
      }
      const { isFull, freeBytes, reserveBytes } = disk;
      if (isFull && !wasFull)
        this.log.warn({ freeBytes, reserveBytes }, 'The disk is full; new data is refused');
      if (wasFull && !isFull) this.log.info({ freeBytes }, 'The disk has room again');
      wasFull = isFull;
    }
  }

  private async freeSpace(signal: AbortSignal): Promise<void> {
    if (this.isFreeingSpace || signal.aborted) return;
    this.isFreeingSpace = true;
    const { directory, context } = this.registry;
    const isNeeded = (): boolean => {
      context.disk.measure();
      return context.disk.isTight && !signal.aborted;
    };
    try {
      await directory.removeSetAside(isNeeded);
      for (const store of this.registry.stores) {
        if (store.fence?.isDeposed && isNeeded()) await this.checkpoints?.removeIfSuperseded(store);
        // Only changes that have piled up are worth a whole checkpoint.
        const { changes } = store.engine;
        if (changes && changes.sizeBytes > context.disk.reserveBytes && isNeeded() && context.disk.isFull)
          await changes.discard(context.disk.refusal());
      }
    } catch (err) {
      if (!signal.aborted) this.log.warn({ err }, 'Could not remove superseded copies');
    }
    // Pause before the next try: nothing more can be removed now, and each try costs a repository request per store.
    if (context.disk.isTight) await pause(context.clock, MEASURE_EVERY_MS, signal);
    this.isFreeingSpace = false;
  }
}
