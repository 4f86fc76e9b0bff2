import type { Logger } from 'pino';
import { type Clock, pause } from '../../base/clock.js';
import { currentCheckpoint } from '../../checkpoint/manifest/manifest.js';
import type { Publisher } from '../../checkpoint/publisher.js';
import type { Repository } from '../../checkpoint/repository/repository.js';

const CHECK_FILES_EVERY_MS = 3_600_000;

/**
 * Looks after all idle stores with one listing, so that none of them needs a request of its own. It notices a store
 * that another server has taken, and a checkpoint whose files are gone.
 */
export class RepositoryWatch {
  /** The stamp that each store's manifest had before it was last read. */
  private readonly stamps = new WeakMap<Publisher, string | undefined>();

  constructor(
    private readonly repository: Repository,
    private readonly idlePublishers: () => Publisher[],
    private readonly log: Logger,
  ) {}

  async run(clock: Clock, intervalMs: number, signal: AbortSignal): Promise<void> {
    let filesCheckedAtMs = -Infinity;
    for (let isFailing = false; ; ) {
      await pause(clock, intervalMs, signal);
      if (signal.aborted) return;
      if (this.idlePublishers().length === 0) continue;
      try {
        await this.checkManifests();
        if (clock.monotonicMs() - filesCheckedAtMs >= CHECK_FILES_EVERY_MS) {
          await this.checkFiles();
          filesCheckedAtMs = clock.monotonicMs();
        }
        isFailing = false;
      } catch (err) {
        if (!isFailing && !signal.aborted) this.log.warn({ err }, 'Could not list the checkpoint repository');
        isFailing = true;
      }
    }
  }

  /** A store whose check fails is no longer idle, so its own schedule reports that and tries again. */
  private async checkManifests(): Promise<void> {
    const heads = await this.repository.listing('heads');
    for (const publisher of this.idlePublishers()) {
      const stamp = heads.get(`${publisher.store.name}.json`)?.stamp;
      if (stamp !== undefined && stamp === this.stamps.get(publisher)) continue;
      this.stamps.set(publisher, stamp);
      await Promise.allSettled([publisher.confirm()]);
    }
  }

  private async checkFiles(): Promise<void> {
    const listed = await this.repository.listing('files');
    for (const publisher of this.idlePublishers()) {
      const { store, manifest } = publisher;
      const files = (manifest && currentCheckpoint(manifest)?.files) ?? [];
      if (files.some(({ name, sizeBytes }) => listed.get(`${store.name}/${name}`)?.sizeBytes !== sizeBytes))
        await Promise.allSettled([publisher.catchUp()]);
    }
  }
}
