import type { Logger } from 'pino';
import { pause } from '../../base/clock.js';
import { Semaphore } from '../../base/concurrency/semaphore.js';
import type { Store } from '../../store/store.js';
import type { StoreRegistry } from '../store-registry.js';
import { CompactionPolicy } from './compaction-policy.js';

const LOOK_EVERY_MS = 1000;

/** Returns the free space inside the stores' files to the file system. */
export class CompactionSchedule {
  private readonly policies = new WeakMap<Store, CompactionPolicy>();
  /** Compactions run one at a time, since each needs room for a copy of its file. */
  private readonly mutex = new Semaphore();

  constructor(
    private readonly registry: StoreRegistry,
    private readonly log: Logger,
  ) {}

  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await pause(this.registry.context.clock, LOOK_EVERY_MS, signal);
      await this.look(signal);
    }
  }

  /** Flushes and compacts the stores that are due. */
  async look(signal?: AbortSignal): Promise<void> {
    for (const store of this.registry.stores) {
      if (signal?.aborted) return;
      try {
        await this.compactIfDue(store);
      } catch (err) {
        if (store.isServing) this.log.warn({ store: store.name, err }, 'Could not compact a store');
      }
    }
  }

  compact({ name, engine, context: { disk } }: Store): Promise<void> {
    return this.mutex.run(async () => {
      disk.measure();
      if (!disk.canFlush) throw disk.refusal();
      await engine.flush();
      const { fileBytes, usedBytes } = engine.usage;
      if (!disk.fitsCopy(usedBytes)) throw disk.refusal();
      await engine.compact(this.registry.directory.scratchPath(), () => {
        if (!disk.fitsCopy(0)) throw disk.refusal();
      });
      disk.measure();
      this.log.info(
        { store: name, bytesBefore: fileBytes, bytesAfter: engine.usage.fileBytes },
        'Compacted a store',
      );
    });
  }

  private async compactIfDue(store: Store): Promise<void> {
    const { engine, writeCount } = store;
    const { disk } = store.context;
    const policy = this.policies.get(store) ?? new CompactionPolicy();
    this.policies.set(store, policy);
    const advice = policy.advise({
      ...engine.usage,
      bufferedBytes: engine.journalBytes,
      writeCount,
      isDiskFull: disk.isFull,
    });
    if (!advice) return;
    disk.measure();
    if (!disk.canFlush) return;
    // Writes are refused while a copy uses the reserve, so use the reserve only if the disk is already full.
    const { fileBytes, usedBytes } = engine.usage;
    const hasRoom = disk.isFull ? disk.fitsCopy(usedBytes) : usedBytes <= disk.roomBytes;
    // If the copy does not fit, flush: the buffered deletes may make it fit.
    if (advice === 'flush' || !hasRoom) return engine.flush();
    let hasFailed = true;
    try {
      await this.compact(store);
      hasFailed = false;
    } finally {
      policy.noteCompaction(fileBytes, hasFailed);
    }
  }
}
