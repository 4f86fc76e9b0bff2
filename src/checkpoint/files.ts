// Puts checkpoint files into the repository, and takes them out when no checkpoint needs them.
import type { Header } from '../snapshot/source.js';
import type { Spool } from '../snapshot/spool.js';
import {
  type Checkpoint,
  epochOfFile,
  filesFolder,
  filesUnlisted,
  type Head,
  listedFiles,
  newFileName,
  type StoredFile,
} from './head.js';
import type { Swap } from './heads.js';
import type { Repository } from './repository.js';

export async function uploadFile(
  repository: Repository,
  { store, epoch }: Pick<Head, 'store' | 'epoch'>,
  spool: Spool,
  signal: AbortSignal,
): Promise<StoredFile> {
  const name = newFileName(epoch);
  await repository.upload(`${filesFolder(store)}/${name}`, spool.path, signal);
  return { name, sizeBytes: spool.sizeBytes, crc32: spool.crc32 };
}

export function positionsOf({ positions }: Header): Checkpoint['positions'] {
  return positions.map(({ source, offset }) => ({ source, offset: String(offset) }));
}

/** Anyone may do this after a swap of their own: a file that has left the head never gets back in. */
export async function removeUnlisted(repository: Repository, { before, after }: Swap): Promise<void> {
  for (const { name } of filesUnlisted(before, after))
    await repository.remove(`${filesFolder(after.store)}/${name}`);
}

/**
 * Removes what crashes left. Only for the holder, after a swap that gave `head`, with no upload of its own
 * under way: lower epochs can publish no more, and the files of higher ones are left alone.
 */
export async function removeOrphans(repository: Repository, head: Head): Promise<void> {
  const folder = filesFolder(head.store);
  const listed = listedFiles(head);
  const isOrphan = (name: string): boolean => !listed.has(name) && epochOfFile(name) <= head.epoch;
  for (const name of (await repository.list(folder)).filter(isOrphan))
    await repository.remove(`${folder}/${name}`);
  await repository.abortUploads(folder, isOrphan);
}
