import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Semaphore } from '../base/concurrency/semaphore.js';
import { Threads } from '../base/concurrency/threads.js';
import { PRIVATE_DIRECTORY, PRIVATE_FILE } from '../base/durable-files.js';
import type { DiskSpace } from '../storage/disk-space.js';
import fingerprintOf from './checksum-task.js';
import { checkedChunks, checkFingerprint, type LocalFile, startDownload } from './files.js';
import type { StoredFile } from './manifest/manifest.js';
import type { Repository } from './repository/repository.js';

const CONCURRENT_DOWNLOADS = 4;
/** It ends by itself when idle, and keeps no process alive. */
const checksums = new Threads('checkpoint/checksum-task.js', fingerprintOf);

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
    const { disk, folder, done } = this;
    disk.checkScratch(files.reduce((sum, { name, sizeBytes }) => sum + (done.has(name) ? 0 : sizeBytes), 0));
    await mkdir(folder, { recursive: true, mode: PRIVATE_DIRECTORY });
    return forEachFile(files, async (file) => {
      const { name, ...summary } = file;
      const path = join(folder, name);
      if (!done.has(name)) await this.save(file, path, signal);
      done.add(name);
      return { path, ...summary };
    });
  }

  private async save(file: StoredFile, path: string, signal?: AbortSignal): Promise<void> {
    const { repository, store } = this;
    // After a failed try, the path may be a link to the repository's own file, which must not be written to.
    await rm(path, { force: true });
    const download = await startDownload(repository, store, file);
    if (await download.linkAt?.(path))
      checkFingerprint(store, file, await checksums.run(path, { sizeBytes: file.sizeBytes, signal }));
    else
      await writeFile(path, checkedChunks(store, file, download), { flag: 'wx', mode: PRIVATE_FILE, signal });
  }
}
