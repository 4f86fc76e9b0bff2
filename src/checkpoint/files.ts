// Uploads checkpoint files to the repository, and removes them when no checkpoint needs them.

import type { Spool } from '../snapshot/capture/spool.js';
import type { Header, Source } from '../snapshot/source.js';
import type { StoreMetadata } from '../state/metadata.js';
import type { Session } from '../state/session.js';
import type { ChangeRecord } from '../state/transfer/changes.js';
import type { Store } from '../store/store.js';
import {
  type Checkpoint,
  epochOfFile,
  filesFolder,
  filesUnlisted,
  listedFiles,
  type Manifest,
  newFileName,
  type StoredFile,
} from './manifest/manifest.js';
import type { Manifests, Swap } from './manifest/manifests.js';
import type { Repository } from './repository/repository.js';

/** Pins the store, and spools the source that `read` returns. Returns the pinned metadata and the file's header. */
export async function spoolStore(
  store: Store,
  spool: Spool,
  read: (session: Session) => Source<ChangeRecord>,
): Promise<{ metadata: StoreMetadata; header: Header }> {
  const { session, release } = await store.pin();
  try {
    const source = read(session);
    await spool.fill(source, store.closed);
    return { metadata: session.metadata, header: source.header };
  } finally {
    release();
  }
}

export async function uploadFile(
  repository: Repository,
  { store, epoch }: Pick<Manifest, 'store' | 'epoch'>,
  spool: Spool,
  signal: AbortSignal,
): Promise<StoredFile> {
  const name = newFileName(epoch);
  await repository.upload(`${filesFolder(store)}/${name}`, spool.path, signal);
  return { name, sizeBytes: spool.sizeBytes, crc32: spool.crc32 };
}

/** Returns the first file that is missing from the repository, or has the wrong size there. */
export async function firstMissing(
  repository: Repository,
  store: string,
  files: readonly StoredFile[],
): Promise<StoredFile | undefined> {
  const sizes = await repository.sizes(filesFolder(store));
  return files.find(({ name, sizeBytes }) => sizes.get(name) !== sizeBytes);
}

export function positionsOf({ positions }: Header): Checkpoint['positions'] {
  return positions.map(({ source, offset }) => ({ source, offset: String(offset) }));
}

/** Removes the files that the swap unlisted. Any server may do so, since an unlisted file is never listed again. */
export async function removeUnlisted(repository: Repository, { before, after }: Swap): Promise<void> {
  for (const { name } of filesUnlisted(before, after))
    await repository.remove(`${filesFolder(after.store)}/${name}`);
}

/**
 * Removes the unlisted files that crashes left behind. Only the holder may call it, after the swap that produced
 * `manifest`, and with no upload of its own under way. Lower epochs can no longer publish their files, and the files
 * of higher epochs are left alone.
 */
export async function removeOrphans(manifests: Manifests, manifest: Manifest): Promise<void> {
  const { repository } = manifests;
  const folder = filesFolder(manifest.store);
  const listed = listedFiles(manifest);
  const isOrphan = (name: string): boolean => !listed.has(name) && epochOfFile(name) <= manifest.epoch;
  const orphans = (await repository.list(folder)).filter(isOrphan);
  // A server that started from a copy of this one's data directory uploads at the same epoch.
  if (orphans.length > 0 && (await manifests.read(manifest.store)).holder?.copy !== manifest.holder?.copy)
    return;
  for (const name of orphans) await repository.remove(`${folder}/${name}`);
  await repository.abortUploads(folder, isOrphan);
}
