import { mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { systemClock } from '../base/clock.js';
import { Pacer } from '../base/concurrency/pacer.js';
import { StoreBuilder } from '../store/builder/store-builder.js';
import { Manifests } from './manifest/manifests.js';
import { CheckpointReader } from './reader.js';
import type { Repository } from './repository/repository.js';

/** Returns a reader that needs no server. It works in `directory`, and fails like any program if that fills up. */
export function offlineReader(repository: Repository, directory: string): CheckpointReader {
  const newFolder = (): Promise<string> => mkdtemp(join(directory, 'checkpoint-'));
  const remove = (path: string): Promise<void> => rm(path, { recursive: true, force: true });
  return new CheckpointReader({
    manifests: new Manifests(repository),
    pacer: new Pacer(systemClock),
    disk: { checkScratch: () => {} },
    async withScratch(work) {
      const path = await newFolder();
      return work(path).finally(() => remove(path));
    },
    async newBuilder() {
      const builder = new StoreBuilder(await newFolder());
      return { builder, remove: () => builder.close().finally(() => remove(builder.directory)) };
    },
  });
}
