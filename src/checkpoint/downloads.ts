import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Semaphore } from '../base/concurrency/semaphore.js';
import { PRIVATE_DIRECTORY, PRIVATE_FILE } from '../base/durable-files.js';
import type { DiskSpace } from '../storage/disk-space.js';
import { downloadFile, type LocalFile } from './files.js';
import type { StoredFile } from './manifest/manifest.js';
import type { Repository } from './repository/repository.js';

const CONCURRENT_DOWNLOADS = 4;

/**
 * Calls `work` for a few files at a time, newest first, since a merge replaces those soonest. Waits for all calls, and
 * throws the failure of the oldest file, which is the one that most checkpoints share.
 */
export async function forEachFile<T>(
  files: readonly StoredFile[],
  work: (file: StoredFile) => Promise<T>,
): Promise<T[]> {
  const permits = new Semaphore(CONCURRENT_DOWNLOADS);
  const calls = files.toReversed().map((file) => permits.run(() => work(file)));
  await Promise.allSettled(calls);
  return Promise.all(calls.reverse());
}

/**
 * Copies of a store's runs in a scratch folder. A merge reads all its runs at once, some of them slowly, and so many
 * open downloads would time out or use up the connections.
 */
export class Downloads {
  private readonly done = new Set<string>();

  constructor(
    private readonly repository: Repository,
    private readonly disk: Pick<DiskSpace, 'checkScratch'>,
    private readonly store: string,
    private readonly folder: string,
  ) {}

  /** Downloads those of the files that it does not have yet. */
  async fetch(files: readonly StoredFile[], signal?: AbortSignal): Promise<LocalFile[]> {
    const { repository, disk, store, folder, done } = this;
    disk.checkScratch(files.reduce((sum, { name, sizeBytes }) => sum + (done.has(name) ? 0 : sizeBytes), 0));
    await mkdir(folder, { recursive: true, mode: PRIVATE_DIRECTORY });
    return forEachFile(files, async (file) => {
      const { name, ...summary } = file;
      const path = join(folder, name);
      if (!done.has(name))
        await writeFile(path, downloadFile(repository, store, file), { mode: PRIVATE_FILE, signal });
      done.add(name);
      return { path, ...summary };
    });
  }
}
