import { constants, createReadStream, createWriteStream } from 'node:fs';
import { chown, copyFile, link, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { Deferred } from '../../base/concurrency/deferred.js';
import { CHUNK_BYTES } from './repository.js';

const SET_GROUP_ID = 0o2000;
/** `copyFile` also sets the file's mode, which some mounted volumes do not allow. */
const UNSUPPORTED: readonly unknown[] = ['EPERM', 'ENOTSUP', 'ENOSYS'];

/** For a source that will never change. A link spares the disk a second copy of it. */
export async function linkOrCopy(source: string, target: string, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  if (await tryToLink(source, target)) await inheritGroup(target);
  else await copyToNewFile(source, target, signal);
}

/** Copies in the kernel if it can. That cannot be stopped, so after an abort the copy may still be finished. */
export async function copyToNewFile(source: string, target: string, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  const aborted = new Deferred();
  const onAbort = (): void => aborted.resolve();
  signal.addEventListener('abort', onAbort);
  try {
    await Promise.race([copyInKernel(source, target), aborted.promise]);
    signal.throwIfAborted();
  } catch (error) {
    if (!UNSUPPORTED.includes((error as NodeJS.ErrnoException).code)) throw error;
    const chunks = createReadStream(source, { highWaterMark: CHUNK_BYTES });
    await pipeline(chunks, createWriteStream(target, { flags: 'wx' }), { signal });
  } finally {
    signal.removeEventListener('abort', onAbort);
  }
}

/** A hard link takes no copy, but works only within one file system, and not on every one. */
export function tryToLink(source: string, target: string): Promise<boolean> {
  return link(source, target).then(
    () => true,
    () => false,
  );
}

async function copyInKernel(source: string, target: string): Promise<void> {
  await copyFile(source, target, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
  // Newer versions of Node copy the source's group too.
  await inheritGroup(target);
}

/** A file with its source's group would shut out those who share the directory by the directory's group. */
async function inheritGroup(target: string): Promise<void> {
  const { mode, gid } = await stat(dirname(target));
  if (mode & SET_GROUP_ID) await Promise.allSettled([chown(target, -1, gid)]);
}
