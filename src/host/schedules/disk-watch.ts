import type { Logger } from 'pino';
import { pause } from '../../base/clock.js';
import type { StoreRegistry } from '../store-registry.js';
import type { CheckpointSchedule } from './checkpoint-schedule.js';

const MEASURE_EVERY_MS = 1000;

/** Follows the free space, which other programs change too, and gives up superseded copies when it runs low. */
export class DiskWatch {
  private isGivingWay = false;

  constructor(
    private readonly registry: StoreRegistry,
    private readonly checkpoints: CheckpointSchedule | undefined,
    private readonly log: Logger,
  ) {}

  async run(signal: AbortSignal): Promise<void> {
    const { disk, clock } = this.registry.context;
    // At once, since a fast writer can fill what is left within a second.
    disk.onTight = () => void this.giveWay(signal);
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

  private async giveWay(signal: AbortSignal): Promise<void> {
    if (this.isGivingWay || signal.aborted) return;
    this.isGivingWay = true;
    const { directory, context } = this.registry;
    const isNeeded = (): boolean => {
      context.disk.measure();
      return context.disk.isTight && !signal.aborted;
    };
    try {
      await directory.removeSetAside(isNeeded);
      for (const store of this.registry.stores) {
        if (store.fence?.isDeposed && isNeeded()) await this.checkpoints?.removeIfSuperseded(store);
      }
    } catch (err) {
      if (!signal.aborted) this.log.warn({ err }, 'Could not remove superseded copies');
    }
    // Nothing more can go for now, and asking the repository again costs a request for each store.
    if (context.disk.isTight) await pause(context.clock, MEASURE_EVERY_MS, signal);
    this.isGivingWay = false;
  }
}
