// Everything that relies on private or undocumented parts of lmdb. Check this file when you upgrade it.
import { getSystemErrorName } from 'node:util';
import { NO_BYTES } from '../../base/bytes.js';
import type { Block } from '../../base/slices/block.js';
import type { Slice } from '../../base/slices/slice.js';
import type { Key } from '../key-value.js';

// The layout of LMDB's data file: 64 bits, little-endian, data version 2.
export const PAGE = {
  number: 0,
  commit: 8,
  flags: 18,
  pointerBytes: 20,
  nodesStart: 22,
  headerBytes: 24,
} as const;
export const KIND = { branch: 1, leaf: 2, overflow: 4, meta: 8, mask: 0xc06f } as const;
export const META = {
  magic: 24,
  version: 28,
  pageBytes: 48,
  freeTree: 48,
  dataTree: 96,
  lastPage: 144,
  commit: 152,
  bytes: 168,
} as const;
export const TREE = {
  flags: 4,
  depth: 6,
  branchPages: 8,
  leafPages: 16,
  overflowPages: 24,
  entries: 32,
  root: 40,
} as const;
/** The flags that say how a tree orders and stores its records, and what they must be. */
export const TREE_FLAGS = { mask: 0x207e, freeTree: 8, dataTree: 0 } as const;
export const NODE = { flags: 4, keyBytes: 6, headerBytes: 8, isBig: 1 } as const;
/** What a leaf holds in place of a big value. A big value's first page has the count too. */
export const OVERFLOW = { first: 0, pages: 16, bytes: 24, pagesInPage: 20 } as const;
export const META_PAGES = 2;
export const MAGIC = 0xbeefc0de;
export const DATA_VERSION = 2;

export function uint64(bytes: Buffer, offset: number): number {
  return bytes.readUInt32LE(offset) + bytes.readUInt32LE(offset + 4) * 2 ** 32;
}

/**
 * Yields each run of pages in a record of the free tree, as its first page and its length. The record is a count
 * and then that many numbers: a page, a negative length that a page follows, or 0 for nothing.
 */
export function* freeRuns(record: Buffer): Generator<[number, number], void> {
  const numberAt = (index: number): number => Number(record.readBigInt64LE(8 * index));
  for (let index = 1, count = uint64(record, 0); index <= count; index++) {
    const entry = numberAt(index);
    if (entry > 0) yield [entry, 1];
    else if (entry < 0) yield [numberAt(++index), -entry];
  }
}

type LmdbStats = Record<
  | 'pageSize'
  | 'lastPageNumber'
  | 'treeBranchPageCount'
  | 'treeLeafPageCount'
  | 'overflowPages'
  | 'entryCount',
  number
>;

export function statsOf(database: { getStats(): object }): LmdbStats {
  return database.getStats() as LmdbStats;
}

/** The lmdb module lists every database that it ever opened, and never reads the list. */
export function forgetOpenedDatabases(lmdb: object): void {
  (Reflect.get(lmdb, 'allDbs') as Map<string, unknown>).clear();
}

interface RangeOptions<Transaction> {
  start?: Key | Slice;
  end?: Key;
  reverse?: boolean;
  transaction?: Transaction;
}

/** Views, which the next read overwrites. */
export interface StoredRecord {
  readonly key: Slice;
  readonly value: Uint8Array;
}

export interface RangeSource<Transaction> {
  getRange(options: RangeOptions<Transaction>): Iterable<StoredRecord>;
}

/**
 * Reads from one place after another. `getRange` makes several objects and a TextDecoder for each call, but lmdb looks
 * at its options only when an iteration starts, so its result can be used again.
 */
export class Cursor<Transaction> {
  /** Without the property `end`, lmdb would end a reverse read at a key of its own choice. */
  private readonly options: RangeOptions<Transaction> = { end: undefined };
  private readonly source: Iterable<StoredRecord>;
  private records: Iterator<StoredRecord> | undefined;

  constructor(db: RangeSource<Transaction>) {
    this.source = db.getRange(this.options);
  }

  /** Returns the first record at or above the bound or, in reverse, at or below it. Close the last read first. */
  seek(bound: Slice, reverse: boolean, transaction?: Transaction): StoredRecord | undefined {
    const { options } = this;
    options.start = bound;
    options.reverse = reverse;
    options.transaction = transaction;
    this.records = this.source[Symbol.iterator]();
    return this.next();
  }

  next(): StoredRecord | undefined {
    return this.records?.next().value;
  }

  close(): void {
    this.records?.return?.();
    this.records = undefined;
  }
}

/** MDB_PAGE_NOTFOUND and MDB_CORRUPTED. */
const BROKEN_TREE_CODES: readonly unknown[] = [-30797, -30796];

export function isBrokenTree(error: unknown): boolean {
  return error instanceof Error && 'code' in error && BROKEN_TREE_CODES.includes(error.code);
}

/**
 * A value for `put`, in the form in which msgpackr hands over part of its buffer. lmdb notes the part's address
 * at once, so one window serves all values in a block, and no value needs a typed array of its own.
 */
export class ValueWindow {
  readonly buffer: ArrayBufferLike;
  start = 0;
  end = 0;
  /** lmdb keeps the buffer's address here. */
  address: number | undefined = undefined;

  constructor(block: Block) {
    this.buffer = block.memory;
  }

  over(start: number, end: number): this {
    this.start = start;
    this.end = end;
    return this;
  }
}

let lastShared: Buffer | undefined;
let lastView = NO_BYTES;
let lastViewBytes = 0;

/**
 * Returns a view of exactly the value's bytes. lmdb reads every value into one shared buffer, whose `length`
 * it overrides. The last view is reused, since consecutive values often have the same length.
 */
export function exactly(shared: Buffer): Buffer {
  const { length } = shared;
  if (length === 0) return NO_BYTES;
  if (length !== lastViewBytes || shared !== lastShared) {
    lastView = Buffer.from(shared.buffer, shared.byteOffset, length);
    lastViewBytes = length;
    lastShared = shared;
  }
  return lastView;
}

/** lmdb reports system errors with a numeric code. This converts the code to Node's form, such as `ENOSPC`. */
export function asSystemError(error: unknown): unknown {
  if (!(error instanceof Error && 'code' in error && typeof error.code === 'number' && error.code > 0))
    return error;
  return Object.assign(error, { code: getSystemErrorName(-error.code), syscall: 'write' });
}

/** lmdb puts the real cause in a second rejected promise, `commitError`, which needs a handler of its own. */
export async function causeOfFailedCommit(error: unknown): Promise<unknown> {
  const cause = error instanceof Error && 'commitError' in error ? error.commitError : undefined;
  return asSystemError((await Promise.resolve(cause).catch((thrown: unknown) => thrown)) ?? error);
}
