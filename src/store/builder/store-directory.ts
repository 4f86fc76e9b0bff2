// An empty file in a store's directory names its format. A store of format 1 has none.
import { readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PRIVATE_FILE, syncPath } from '../../base/durable-files.js';
import { checkFormatVersion } from '../../base/errors.js';
import type { LmdbFile } from '../../storage/lmdb/lmdb-file.js';

export const DATA_FORMAT = 2;
const FORMAT_FILE = /^format-(\d+)$/;

/** Throws UNSUPPORTED_FORMAT for a store of a later release. */
export async function formatOfStore(directory: string): Promise<number> {
  const named = (await readdir(directory)).flatMap(
    (name) => FORMAT_FILE.exec(name)?.slice(1).map(Number) ?? [],
  );
  const format = Math.max(1, ...named);
  checkFormatVersion('The store', format, DATA_FORMAT);
  return format;
}

/** Closes a data file that was loaded in bulk, and makes its directory a whole store on disk. */
export async function finishStoreDirectory(directory: string, file: LmdbFile): Promise<void> {
  await file.finishBulk();
  await file.close();
  await writeFile(join(directory, `format-${DATA_FORMAT}`), '', { mode: PRIVATE_FILE });
  await syncPath(directory);
}
