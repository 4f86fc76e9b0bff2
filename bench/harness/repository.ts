// A server's repository, as a benchmark sees it from outside.
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { Manifests } from '../../src/checkpoint/manifest/manifests.js';
import { FileRepository } from '../../src/checkpoint/repository/file-repository.js';
import type { Server } from './servers.js';

const LOOK_EVERY_MS = 50;

export interface Traffic {
  /** What checkpoints uploaded themselves. */
  deltaBytes: number;
  /** With merges and the bases that they make. */
  allBytes: number;
  oldestMs: number;
  mostFiles: number;
}

export function repositoryFlags({ directory }: Server, interval: string): string[] {
  return ['--checkpoints', `file:${join(directory, 'repository')}`, '--checkpoint-interval', interval];
}

/** Follows the manifest of a store while `work` runs. */
export async function trafficDuring(
  server: Server,
  store: string,
  work: () => Promise<unknown>,
): Promise<Traffic> {
  const manifests = new Manifests(new FileRepository(join(server.directory, 'repository')));
  const seen = new Set<string>();
  const isNew = (name: string): boolean => seen.size < seen.add(name).size;
  const look = async (traffic: Traffic): Promise<void> => {
    const { checkpoints } = await manifests.read(store);
    for (const { id, files, uploadedBytes = files.at(-1)?.sizeBytes ?? 0 } of checkpoints) {
      if (isNew(id)) traffic.deltaBytes += uploadedBytes;
      for (const { name, sizeBytes } of files) if (isNew(name)) traffic.allBytes += sizeBytes;
    }
    const newest = checkpoints.at(-1);
    traffic.mostFiles = Math.max(traffic.mostFiles, newest?.files.length ?? 0);
    // Age counts from the load's first write, since until then the newest checkpoint has everything.
    if (!hasWritten) {
      hasWritten = `${server.journalSizes()}` !== journalsBefore;
      if (!hasWritten) startMs = Date.now();
    }
    traffic.oldestMs = Math.max(traffic.oldestMs, Date.now() - Math.max(startMs, newest?.createdAtMs ?? 0));
  };
  const journalsBefore = `${server.journalSizes()}`;
  let hasWritten = false;
  let startMs = Date.now();
  const traffic = { deltaBytes: 0, allBytes: 0, oldestMs: 0, mostFiles: 0 };
  await look({ ...traffic });
  let isOver = false;
  const working = work().finally(() => {
    isOver = true;
  });
  while (!isOver) {
    await Promise.race([working, delay(LOOK_EVERY_MS)]);
    await look(traffic);
  }
  return traffic;
}
