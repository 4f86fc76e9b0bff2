import { Semaphore } from '../../base/concurrency/semaphore.js';
import { type EbbError, toEbbError } from '../../base/errors.js';
import { type Checkpoint, currentCheckpoint } from './manifest.js';
import type { Manifests } from './manifests.js';

const CONCURRENT_READS = 16;

export interface MissingStore {
  readonly store: string;
  readonly current?: Checkpoint;
  /** Why its manifest cannot be used. One damaged manifest must not hide the other stores. */
  readonly failure?: EbbError;
}

/** Returns the repository's stores that are neither dropped nor among `present`, in the order of their names. */
export async function missingStores(
  manifests: Manifests,
  present: readonly string[],
): Promise<MissingStore[]> {
  const reads = new Semaphore(CONCURRENT_READS);
  let outage: EbbError | undefined;
  const read = async (store: string): Promise<MissingStore[]> => {
    if (outage) return [];
    try {
      const manifest = await manifests.read(store);
      return manifest.isDropped ? [] : [{ store, current: currentCheckpoint(manifest) }];
    } catch (thrown) {
      const failure = toEbbError(thrown);
      if (failure.reason === 'REPOSITORY_UNAVAILABLE') outage = failure;
      // A file whose name no store can have was put there by something else.
      return failure.reason === 'INVALID_NAME' ? [] : [{ store, failure }];
    }
  };
  const stores = (await manifests.stores()).filter((store) => !present.includes(store));
  const found = await Promise.all(stores.map((store) => reads.run(() => read(store))));
  if (outage) throw outage;
  return found.flat();
}
