// Checks before a rescale starts. Leaving a source out would lose its keys, and a target that already exists would
// stop the rescale half done.
import { LIMITS } from '../../base/limits.js';
import { CommandFailure, unless } from '../failure.js';
import type { Remote } from '../remote.js';
import { listCheckpoints } from './checkpoints/checkpoint-listing.js';

/** Throws unless the stores, on this server and in the repository, are those that the plan expects. */
export async function checkStores(
  remote: Remote,
  { sources, targets }: Record<'sources' | 'targets', readonly string[]>,
  alreadyBuilt: readonly string[],
): Promise<void> {
  const here = (await remote.call('ListStores', {})).stores;
  const published = (await listCheckpoints(remote)).flatMap(({ store, current }) => (current ? store : []));
  // A local store may be a stale copy of one that was dropped on another server. Its checkpoint fails with FENCED.
  const exists = async (store: string): Promise<boolean> =>
    published.includes(store) ||
    (here.includes(store) &&
      (await unless(['FENCED'], remote.call('TakeCheckpoint', { store }))) !== undefined);

  const name = sources[0]?.replace(/-0$/, '');
  for (let index = sources.length; index < LIMITS.stores; index++) {
    const store = `${name}-${index}`;
    if (alreadyBuilt.includes(store) || !(await exists(store))) continue;
    throw new CommandFailure(
      `--from is ${sources.length}, but ${store} exists too. Count it in --from, or drop it. (STORE_EXISTS)`,
    );
  }
  for (const store of targets) {
    if (sources.includes(store) || alreadyBuilt.includes(store) || !(await exists(store))) continue;
    throw new CommandFailure(`${store} exists already. Drop it, or give --into another name. (STORE_EXISTS)`);
  }
}
