import { mkdir } from 'node:fs/promises';
import type { Logger } from 'pino';
import { PRIVATE_DIRECTORY } from '../base/durable-files.js';
import { migrateStore } from '../store/builder/migration.js';
import { DATA_FORMAT, formatOfStore } from '../store/builder/store-directory.js';
import type { StoreContext } from '../store/store.js';
import type { DataDirectory } from './data-directory.js';

const LOG_EVERY_MS = 2000;

/**
 * Brings a store to the current format, and returns its path. The copy is built in scratch and takes the store's
 * place in one rename, so a crash at any step leaves either the old store or the new one.
 */
export async function upgradeStore(
  directory: DataDirectory,
  store: string,
  { disk, clock }: StoreContext,
  log: Logger,
): Promise<string> {
  const path = directory.pathOf(store) as string;
  const format = await formatOfStore(path);
  if (format === DATA_FORMAT) return path;

  log.info({ store, from: format, to: DATA_FORMAT }, 'Migrating a store to the current data format');
  let loggedAtMs = clock.monotonicMs();
  await directory.withScratch(async (copy) => {
    await mkdir(copy, { mode: PRIVATE_DIRECTORY });
    await migrateStore(path, copy, (share) => {
      if (!disk.fitsCopy(0)) throw disk.refusal();
      if (clock.monotonicMs() - loggedAtMs < LOG_EVERY_MS) return;
      loggedAtMs = clock.monotonicMs();
      log.info({ store, percent: Math.floor(100 * share) }, 'Still migrating a store');
    });
    await directory.install(store, copy);
  });
  log.info({ store }, 'Migrated a store');
  return directory.pathOf(store) as string;
}
