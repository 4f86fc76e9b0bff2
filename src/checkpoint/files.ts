// Moves checkpoint files to and from the repository, and removes them when no checkpoint needs them.
import { crc32 } from 'node:zlib';
import { EbbError, quote } from '../base/errors.js';
import type { Run } from '../storage/runs/run-file.js';
import {
  epochOfFile,
  filesFolder,
  filesUnlisted,
  listedFiles,
  type Manifest,
  type StoredFile,
} from './manifest/manifest.js';
import type { Manifests, Swap } from './manifest/manifests.js';
import type { Download, Repository } from './repository/repository.js';

/** A run or a snapshot on the local disk. */
export type LocalFile = Omit<StoredFile, 'name'> & Pick<Run, 'path'>;

export type Fingerprint = Pick<StoredFile, 'sizeBytes' | 'crc32'>;

export async function uploadFile(
  repository: Repository,
  store: string,
  name: string,
  { path, ...summary }: LocalFile,
  signal: AbortSignal,
): Promise<StoredFile> {
  await repository.upload(`${filesFolder(store)}/${name}`, path, signal);
  return { name, ...summary };
}

/** Streams a file, and checks it against the manifest. */
export async function* downloadFile(
  repository: Repository,
  store: string,
  file: StoredFile,
): AsyncGenerator<Buffer, void> {
  yield* checkedChunks(store, file, await startDownload(repository, store, file));
}

export async function startDownload(
  repository: Repository,
  store: string,
  file: StoredFile,
): Promise<Download> {
  const download = await repository.download(`${filesFolder(store)}/${file.name}`);
  if (!download) throw damagedFile(store, file, 'is missing');
  return download;
}

export async function* checkedChunks(
  store: string,
  file: StoredFile,
  chunks: AsyncIterable<Buffer>,
): AsyncGenerator<Buffer, void> {
  const found = { sizeBytes: 0, crc32: 0 };
  for await (const chunk of chunks) {
    found.sizeBytes += chunk.length;
    found.crc32 = crc32(chunk, found.crc32);
    if (found.sizeBytes > file.sizeBytes) break;
    yield chunk;
  }
  checkFingerprint(store, file, found);
}

/** A sound file may still be the wrong one. */
export function checkFingerprint(store: string, file: StoredFile, found: Fingerprint): void {
  if (found.sizeBytes !== file.sizeBytes || found.crc32 !== file.crc32)
    throw damagedFile(store, file, 'is not the one that was uploaded');
}

function damagedFile(store: string, { name }: StoredFile, problem: string): EbbError {
  return new EbbError('CORRUPT_SNAPSHOT', `The file ${problem}.`, { file: `${filesFolder(store)}/${name}` });
}

export function isDamage(error: unknown): error is EbbError {
  return error instanceof EbbError && error.reason === 'CORRUPT_SNAPSHOT';
}

/** A file can have sound checksums, and still hold a record that cannot be decoded. */
export function asDamage(error: unknown): unknown {
  const isMalformed = [RangeError, SyntaxError, TypeError].some((kind) => error instanceof kind);
  return isMalformed
    ? new EbbError('CORRUPT_SNAPSHOT', 'A record cannot be read.', {}, { cause: error })
    : error;
}

/** Makes a CORRUPT_SNAPSHOT name its checkpoint, and its file if that is known. Returns any other error as it is. */
export function locateDamage(error: unknown, store: string, id: string, file?: StoredFile): unknown {
  if (!isDamage(error) || error.metadata.checkpoint) return error;
  const path = file ? `${filesFolder(store)}/${file.name}` : error.metadata.file;
  const message = `Checkpoint ${id} of ${quote(store)} is damaged${path ? ` in ${path}` : ''}. ${error.message}`;
  return new EbbError(
    'CORRUPT_SNAPSHOT',
    message,
    { checkpoint: id, ...(path && { file: path }) },
    { cause: error },
  );
}

/** Returns the first file that is missing from the repository, or has the wrong size there. */
export async function firstMissing(
  repository: Repository,
  store: string,
  files: readonly StoredFile[],
): Promise<StoredFile | undefined> {
  const listed = await repository.listing(filesFolder(store));
  return files.find(({ name, sizeBytes }) => listed.get(name)?.sizeBytes !== sizeBytes);
}

/** Removes the files that the swap unlisted. Any server may do so, since an unlisted file is never listed again. */
export async function removeUnlisted(repository: Repository, { before, after }: Swap): Promise<void> {
  for (const { name } of filesUnlisted(before, after))
    await repository.remove(`${filesFolder(after.store)}/${name}`);
}

/**
 * Removes the unlisted files that crashes left behind. Only the holder may call it, after the swap that produced
 * `manifest`, and `underWay` must name its own unfinished uploads. Lower epochs can no longer publish their files, and
 * the files of higher epochs are left alone.
 */
export async function removeOrphans(
  manifests: Manifests,
  manifest: Manifest,
  underWay?: ReadonlySet<string>,
): Promise<void> {
  const { repository } = manifests;
  const folder = filesFolder(manifest.store);
  const listed = listedFiles(manifest);
  const isOrphan = (name: string): boolean =>
    !listed.has(name) && !underWay?.has(name) && epochOfFile(name) <= manifest.epoch;
  const orphans = (await repository.list(folder)).filter(isOrphan);
  // A server that started from a copy of this one's data directory uploads at the same epoch.
  if (orphans.length > 0 && (await manifests.read(manifest.store)).holder?.copy !== manifest.holder?.copy)
    return;
  for (const name of orphans) await repository.remove(`${folder}/${name}`);
  await repository.abortUploads(folder, isOrphan);
}
