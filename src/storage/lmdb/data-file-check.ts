// LMDB trusts its file: a page that is missing or overwritten kills the process that maps it. So the file is
// checked with ordinary reads first.
import { type FileHandle, open } from 'node:fs/promises';
import { join } from 'node:path';
import { KIB } from '../../base/limits.js';
import { checked } from './checksums.js';
import { DATA_FILE, damagedDataFile } from './lmdb-file.js';
import {
  DATA_VERSION,
  freeRuns,
  KIND,
  MAGIC,
  META,
  PAGE,
  TREE,
  TREE_FLAGS,
  uint64,
} from './lmdb-internals.js';
import { PageReader } from './page-reader.js';
import { walkTree } from './tree-walk.js';

const PAGE_SIZES = [4, 8, 16, 32, 64].map((size) => size * KIB);
/** A key of the free tree is the number of a commit, counted from 1. */
const FREE_KEY_BYTES = 8;

/** Reads every page in use once. A file of format 1 has no checksums, so changed bytes in its records pass. */
export async function checkDataFile(directory: string, hasChecksums = true): Promise<void> {
  const handle = await open(join(directory, DATA_FILE), 'r').catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'ENOENT' ? damagedDataFile('it is missing') : error;
  });
  try {
    const meta = await newestMeta(handle);
    const pages = new PageReader(handle, meta, (await handle.stat()).size);
    await walkTree(pages, meta.subarray(META.dataTree), {
      compare: (a, b) => a.compare(b),
      isSound: (key, value) => !hasChecksums || checked(key, value) !== undefined,
    });
    // A page that is both free and in use would be overwritten. It also gives away a pointer to an outdated page.
    await walkTree(pages, meta.subarray(META.freeTree), {
      compare: (a, b) => uint64(a.asBuffer(), 0) - uint64(b.asBuffer(), 0),
      isSound: (key, list) => {
        for (const [first, count] of freeRuns(list.asBuffer())) pages.noteFree(first, count);
        return key.length === FREE_KEY_BYTES && uint64(key.asBuffer(), 0) > 0;
      },
    });
  } catch (error) {
    throw error instanceof RangeError ? damagedDataFile('a field runs past the end of its page') : error;
  } finally {
    await handle.close();
  }
}

async function newestMeta(handle: FileHandle): Promise<Buffer> {
  const overwritten = (): Error => damagedDataFile('its header is cut short or overwritten');
  const readMeta = async (position: number): Promise<Buffer> => {
    const { buffer, bytesRead } = await handle.read(Buffer.alloc(META.bytes), 0, META.bytes, position);
    const isSound =
      bytesRead === META.bytes &&
      (buffer.readUInt16LE(PAGE.flags) & KIND.mask) === KIND.meta &&
      buffer.readUInt32LE(META.magic) === MAGIC &&
      buffer.readUInt32LE(META.version) === DATA_VERSION &&
      PAGE_SIZES.includes(buffer.readUInt32LE(META.pageBytes)) &&
      (position === 0 || buffer.readUInt32LE(META.pageBytes) === position) &&
      (['freeTree', 'dataTree'] as const).every(
        (tree) => (buffer.readUInt16LE(META[tree] + TREE.flags) & TREE_FLAGS.mask) === TREE_FLAGS[tree],
      );
    if (isSound) return buffer;
    throw overwritten();
  };
  const even = await readMeta(0);
  const odd = await readMeta(even.readUInt32LE(META.pageBytes));
  // Commits write the two in turn. In a new file both are at 0.
  const [evenCommit, oddCommit] = [uint64(even, META.commit), uint64(odd, META.commit)];
  const isNew = evenCommit === 0 && oddCommit === 0;
  if (!isNew && (evenCommit % 2 !== 0 || Math.abs(evenCommit - oddCommit) !== 1)) throw overwritten();
  return oddCommit > evenCommit ? odd : even;
}
