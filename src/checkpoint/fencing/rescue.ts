import { listPositions, positionToJson } from '../../state/positions.js';
import type { Store } from '../../store/store.js';
import { uploadFile } from '../files.js';
import { newFileName, withRescued } from '../manifest/manifest.js';
import type { PublisherContext } from '../publisher.js';
import { repositoryUnavailable } from '../repository/repository.js';
import { writeSavepoint } from '../whole-files.js';
import { isIrreplaceable } from './copy-record.js';
import type { Fence } from './fence.js';

const MAX_UPLOADS = 3;

/** Keeps a deposed copy as a savepoint, if it has writes that neither the repository nor a source can give back. */
export async function rescue(fence: Fence, context: PublisherContext): Promise<void> {
  const { store } = fence;
  if (!fence.isDeposed || fence.record.isRescued) return;
  // A write that began before the copy was deposed may still commit.
  await store.withLock(() => {});
  const { record } = fence;
  const manifest = await context.manifests.read(store.name);
  // A copy that is unrelated to the repository's store is never marked as rescued, so it is never discarded unasked.
  if (manifest.lineage !== record.lineage) return;
  if (isIrreplaceable(record, store.lastCommit.unreplayableRevision, manifest)) {
    const id = await context.wholeUploads.run(() =>
      context.withScratch((path) => uploadSavepoint(store, context, path)),
    );
    context.log.error(
      { store: store.name, savepoint: `${store.name}@${id}` },
      'Another server took a store without some writes that this one had acknowledged. They are kept in a savepoint',
    );
  }
  // The store may have been claimed back meanwhile, and then the copy must not be marked.
  if (fence.isDeposed && fence.record.epoch === record.epoch) await fence.save({ isRescued: true });
}

/** Returns the savepoint's id. */
async function uploadSavepoint(store: Store, { manifests }: PublisherContext, path: string): Promise<number> {
  const createdAtMs = store.context.clock.nowMs();
  const positions = listPositions(store.engine).map(positionToJson);
  const local = await writeSavepoint(store, path);

  for (let attempt = 0; attempt < MAX_UPLOADS; attempt++) {
    // Upload at the next epoch: the holder removes unlisted files up to its own epoch as orphans.
    const { epoch } = await manifests.read(store.name);
    const file = await uploadFile(
      manifests.repository,
      store.name,
      newFileName(epoch + 1, 'ebb'),
      local,
      store.closed,
    );
    const { before, after } = await manifests.update(store.name, (manifest) =>
      manifest.epoch === epoch
        ? withRescued(manifest, { isSavepoint: true, createdAtMs, files: [file], positions })
        : manifest,
    );
    if (after !== before) return after.lastId;
  }
  throw repositoryUnavailable(`the store ${store.name} was claimed again during each upload`);
}
