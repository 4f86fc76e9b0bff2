// `docs/architecture.md` gives the reasons for these settings.

import { appendFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as lmdb from 'lmdb';
import { PRIVATE_FILE } from '../../base/durable-files.js';
import { KIB } from '../../base/limits.js';
import type { Slice } from '../../base/slices/slice.js';
import type { Key } from '../key-value.js';
import { checkRoomForMap, MAP_BYTES } from './address-space.js';
import { asSystemError, exactly, forgetOpenedDatabases } from './lmdb-internals.js';

export const LOCK_FILE = 'lock.mdb';
const LOCK_BYTES = 12 * KIB;
/** Up to this length, copying a key in a loop is faster than a native call. */
const SHORT_KEY_BYTES = 64;

/** In `bulk`, commits are not durable until the file is synced. `format-1` reads a file that has no checksums. */
export type Access = 'durable' | 'bulk' | 'read-only' | 'format-1';
/** Keys are read as text, and may be written as bytes too, which lmdb's types do not foresee. */
export type Database = lmdb.RootDatabase<Uint8Array, Key> & {
  get(key: Slice, options?: lmdb.GetOptions): Uint8Array | undefined;
  put(key: Slice, value: Uint8Array): Promise<boolean>;
  putSync(key: Slice, value: Uint8Array, options: lmdb.PutOptions): void;
  remove(key: Slice): Promise<boolean>;
};
export type LmdbTransaction = lmdb.Transaction;

/** A value that is read from the database is a view, which the next read overwrites. */
export function openLmdb(directory: string, access: Access): Database {
  const options = {
    path: directory,
    noSubdir: false,
    mapSize: MAP_BYTES,
    noSync: access === 'bulk',
    readOnly: access === 'read-only' || access === 'format-1',
    permissionsMode: PRIVATE_FILE,
    // Once a store outgrows memory, reading ahead evicts pages that are needed to load pages that are not.
    noReadAhead: true,
    // The default shows readers data that is not on disk yet.
    overlappingSync: false,
    // The default turns a full disk into a rejection that nobody can catch.
    eventTurnBatching: false,
    encoder: { encode: (value: Uint8Array): Uint8Array => value, decode: exactly },
    keyEncoder: { writeKey, readKey },
  };
  checkRoomForMap();
  allocateLockFile(directory);
  try {
    return lmdb.open<Uint8Array, Key>(options) as Database;
  } catch (error) {
    throw asSystemError(error);
  } finally {
    forgetOpenedDatabases(lmdb);
  }
}

/**
 * Allocates the lock file's blocks. LMDB would map a sparse file, and touching that on a full disk kills the
 * process with SIGBUS.
 */
function allocateLockFile(directory: string): void {
  const path = join(directory, LOCK_FILE);
  const missingBytes = LOCK_BYTES - (statSync(path, { throwIfNoEntry: false })?.size ?? 0);
  if (missingBytes > 0) appendFileSync(path, Buffer.alloc(missingBytes), { mode: PRIVATE_FILE });
}

function readKey(source: Buffer, start: number, end: number): Key {
  return source.toString('latin1', start, end);
}

/** lmdb passes buffers of many shapes, which would slow down every other caller of a shared copying loop. */
function writeKey(key: Key | Slice, target: Buffer, start: number): number {
  const { length } = key;
  if (typeof key === 'string') target.write(key, start, 'latin1');
  else if (length > SHORT_KEY_BYTES) target.set(key.asBuffer(), start);
  else
    for (let i = 0, { bytes } = key.block; i < length; i++)
      target[start + i] = bytes[key.start + i] as number;
  return start + length;
}
