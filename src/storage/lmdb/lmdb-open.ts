// `docs/internals/architecture.md` gives the reasons for these settings.

import { appendFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as lmdb from 'lmdb';
import { PRIVATE_FILE } from '../../base/durable-files.js';
import { KIB } from '../../base/limits.js';
import { Slice } from '../../base/slices/slice.js';
import type { Key } from '../key-value.js';
import { checkRoomForMap, MAP_BYTES } from './address-space.js';
import {
  asSystemError,
  exactly,
  forgetOpenedDatabases,
  type RangeSource,
  type ValueWindow,
} from './lmdb-internals.js';

export const LOCK_FILE = 'lock.mdb';
const LOCK_BYTES = 12 * KIB;

/** In `bulk`, commits are not durable until the file is synced. `format-1` reads a file that has no checksums. */
export type Access = 'durable' | 'bulk' | 'read-only' | 'format-1';
/** Keys are written from text or slices, and read as slices, which lmdb's types do not foresee. */
export type Database = RangeSource<LmdbTransaction> &
  Omit<lmdb.RootDatabase<Uint8Array, Key>, 'get' | 'getRange' | 'put' | 'putSync' | 'remove'> & {
    get(key: Slice, options?: lmdb.GetOptions): Uint8Array | undefined;
    put(key: Slice, value: ValueWindow): Promise<boolean>;
    putSync(key: Slice, value: ValueWindow, options: lmdb.PutOptions): void;
    remove(key: Slice): Promise<boolean>;
  };
export type LmdbTransaction = lmdb.Transaction;

/** A key or value that is read from the database is a view, which the next read overwrites. */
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
    encoder: { encode: (value: ValueWindow): ValueWindow => value, decode: exactly },
    keyEncoder: { writeKey, readKey },
  };
  checkRoomForMap();
  allocateLockFile(directory);
  try {
    return lmdb.open(options as object) as unknown as Database;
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

function readKey(source: Buffer, start: number, end: number): Slice {
  return sliceOf(source).upTo(end).from(start);
}

function writeKey(key: Key | Slice, target: Buffer, start: number): number {
  if (typeof key === 'string') target.write(key, start, 'latin1');
  else sliceOf(target).setBytes(start, key);
  return start + key.length;
}

/** lmdb goes back and forth between a few buffers for keys. */
const keyBuffers = new WeakMap<Buffer, Slice>();

function sliceOf(buffer: Buffer): Slice {
  let slice = keyBuffers.get(buffer);
  if (!slice) {
    slice = Slice.of(buffer);
    keyBuffers.set(buffer, slice);
  }
  return slice;
}
