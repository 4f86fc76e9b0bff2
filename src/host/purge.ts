import { EbbError, quote } from '../base/errors.js';
import { type Pruned, prunedBetween } from '../checkpoint/catalog.js';
import { removeUnlisted } from '../checkpoint/files.js';
import {
  epochOfFile,
  filesFolder,
  listedFiles,
  type Manifest,
  NO_HISTORY,
  withoutCheckpoints,
} from '../checkpoint/manifest/manifest.js';
import { sweepAll } from '../store/maintenance/admin-tasks.js';
import type { CheckpointSchedule } from './schedules/checkpoint-schedule.js';
import { type StoreRegistry, storeNotFound } from './store-registry.js';

export interface Purged extends Pruned {
  readonly savepointIds: string[];
}

/** Leaves nothing in the repository that the store no longer holds, but for its savepoints. */
export async function purge(
  registry: StoreRegistry,
  checkpoints: CheckpointSchedule,
  name: string,
): Promise<Purged> {
  const { manifests } = checkpoints.context;
  const { repository } = manifests;
  const seen = await manifests.read(name);
  // Every upload that has left one of these files has ended before the new base is listed.
  const oldFiles = await repository.list(filesFolder(name));
  const isGone =
    seen.isDropped && (!registry.has(name) || registry.serving(name)?.fence?.isDeposed !== false);
  if (!registry.has(name) && (seen.swaps === 0 || !isGone)) throw notHeld(seen);
  const firstKeptId = isGone ? seen.lastId + 1 : await takeCleanBase(registry, checkpoints, name);

  const isEarlier = ({ id }: { id: string }): boolean => Number(id) < firstKeptId;
  const swap = await manifests.update(name, (manifest) => {
    const gone = manifest.checkpoints.filter((it) => isEarlier(it) && !it.isSavepoint);
    return gone.length > 0 ? withoutCheckpoints(manifest, gone) : manifest;
  });
  await removeUnlisted(repository, swap);
  // Elsewhere a file that cannot be removed waits for a later search. Here the caller must know.
  const listed = listedFiles(swap.after);
  for (const file of oldFiles)
    if (!listed.has(file) && epochOfFile(file) <= seen.epoch)
      await repository.remove(`${filesFolder(name)}/${file}`);
  const savepointIds = swap.after.checkpoints
    .filter((it) => it.isSavepoint && (isEarlier(it) || it.history === NO_HISTORY))
    .map(({ id }) => id);
  return { ...prunedBetween(seen, swap.after), savepointIds };
}

/** Returns the id of the base. */
function takeCleanBase(
  registry: StoreRegistry,
  checkpoints: CheckpointSchedule,
  name: string,
): Promise<number> {
  return registry.use(name, async (store) => {
    const publisher = checkpoints.publisherOf(store);
    await publisher.confirm();
    // A checkpoint holds records as they are stored, even those that no read can reach.
    await sweepAll(store, true);
    return Number((await publisher.publishBase()).id);
  });
}

function notHeld({ store, isDropped }: Manifest): EbbError {
  if (isDropped) return storeNotFound(store);
  return new EbbError(
    'STORE_NOT_FOUND',
    `The store ${quote(store)} is not on this server. Purge it on the server that holds it, or bring it here first.`,
  );
}
