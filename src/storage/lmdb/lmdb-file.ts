// The data at rest: one LMDB file per store. Flushes write to it through LmdbFile, which gathers each commit in
// commit-records.ts, and reads that miss the write buffers reach it through read-cache.ts. Every record has a checksum
// (checksums.ts), which checked-reader.ts verifies. data-file-check.ts validates the file before lmdb-open.ts maps it,
// within the limit that address-space.ts tracks. compact-copy.ts builds a copy of a live file without its free pages.

import { join } from 'node:path';
import { NO_BYTES, sliceOfLatin1 } from '../../base/bytes.js';
import { Deferred } from '../../base/concurrency/deferred.js';
import { nextLoopTurn } from '../../base/concurrency/pacer.js';
import { syncPath } from '../../base/durable-files.js';
import { corruptStore, type EbbError } from '../../base/errors.js';
import { MIB } from '../../base/limits.js';
import { type Bytes, EMPTY_SLICE, Slice } from '../../base/slices/slice.js';
import { HashedKey } from '../hashed-key.js';
import type { AnyKey, Key, KeyRange, Pair, Reader } from '../key-value.js';
import { PAST_ALL_KEYS } from '../key-value.js';
import { CheckedReader } from './checked-reader.js';
import { CommitRecords, forEachRecord, type PackedRecords } from './commit-records.js';
import { asSystemError, causeOfFailedCommit, statsOf } from './lmdb-internals.js';
import { type Access, type Database, type LmdbTransaction, openLmdb } from './lmdb-open.js';

export const DATA_FILE = 'data.mdb';

/** The full size of one commit of a flush. Small commits keep the thread and the disk free for the journal. */
const COMMIT_WRITES = 4096;
const COMMIT_BYTES = 8 * MIB;
const LEAST_COMMIT_SHARE = 1 / 128;
/** One large sync at the end of a bulk load would hold up the journals' syncs. */
const BULK_SYNC_BYTES = 16 * MIB;
const APPEND = { append: true };
/** A record that nothing reads. */
const PADDING_KEY: Key = '\x00padding';

/** Kept for the next `write`, of which a bulk load has many. They are held weakly, so that they go when idle. */
const spareRecords: WeakRef<CommitRecords>[] = [];

export function damagedDataFile(how: string): EbbError {
  return corruptStore(`The data file ${DATA_FILE} is damaged: ${how}`);
}

/** Called before each commit, which it may delay. Returns the commit's size as a share of the full size. */
export type Pace = () => number | Promise<number>;

/** A `Write`, whose key need not be hashed. */
export type FileWrite = readonly [key: AnyKey | Slice, value: Bytes | null];

export interface FileUsage {
  readonly fileBytes: number;
  /** The pages that hold records. The rest are free for reuse. */
  readonly usedBytes: number;
  readonly records: number;
}

/** The file as of one moment. Its ranges may span table prefixes. It keeps pages from reuse until released. */
export interface PinnedView extends Reader {
  release(): void;
}

/** One store's data file. Writes are durable unless it is open for `bulk` access. */
export class LmdbFile implements Reader {
  private db: Database;
  private reader: CheckedReader;
  private readonly pins = new Set<PinnedView>();
  private readonly fetches = new Set<Promise<void>>();
  private isReopening = false;
  private isClosed = false;
  private lastPinGone: Deferred | undefined;
  /** In bulk access, no key in the file is above this one. */
  private highestKey: Slice | undefined;
  private unsyncedBytes = 0;
  /** The last sync. It fails if any before it has, since the kernel reports a lost write only once. */
  private syncing = Promise.resolve();
  /** Called when a read finds damage, before it throws. */
  onDamage: ((error: EbbError) => void) | undefined;

  constructor(
    private readonly directory: string,
    private access: Access = 'durable',
  ) {
    this.db = openLmdb(directory, access);
    this.reader = this.newReader();
    if (access !== 'bulk') return;
    const [highest] = this.db.getRange({ start: PAST_ALL_KEYS, end: '\x00', reverse: true });
    this.highestKey = highest?.key.copy() ?? EMPTY_SLICE;
  }

  get isPinned(): boolean {
    return this.pins.size > 0;
  }

  usage(): FileUsage {
    const stats = statsOf(this.db);
    return {
      fileBytes: (stats.lastPageNumber + 1) * stats.pageSize,
      usedBytes: (stats.treeBranchPageCount + stats.treeLeafPageCount + stats.overflowPages) * stats.pageSize,
      records: stats.entryCount,
    };
  }

  get(key: AnyKey, transaction?: LmdbTransaction): Slice | undefined {
    return this.find(HashedKey.of(key), transaction);
  }

  /** The value is a copy. */
  find({ bytes }: HashedKey, transaction?: LmdbTransaction): Slice | undefined {
    if (this.isAboveAll(bytes)) return undefined;
    return this.reader.find(bytes, transaction);
  }

  range(range: KeyRange, transaction?: LmdbTransaction): Iterable<Pair> {
    return this.reader.range(range, transaction);
  }

  /** Reads the pages of these keys on the thread pool, so that the page cache has them. */
  async fetchPages(keys: HashedKey[]): Promise<void> {
    if (this.isClosed || this.isReopening) return;
    const fetch = this.db.prefetch(keys.map(({ text }) => text));
    this.fetches.add(fetch);
    await fetch;
    this.fetches.delete(fetch);
  }

  /**
   * Stores the writes in several commits. Each commit copies its values, and then waits for `beforeCommit`. A bulk
   * load is fastest with keys that ascend, which LMDB appends.
   */
  async write(
    writes: Iterable<FileWrite>,
    pace: Pace = () => 1,
    beforeCommit?: () => Promise<void>,
  ): Promise<void> {
    const rest = writes[Symbol.iterator]();
    let [records, spare] = [takeRecords(), takeRecords()];
    let committing = Promise.resolve();
    try {
      for (let next = nextWrite(rest); next; [records, spare] = [spare, records]) {
        const share = Math.max(LEAST_COMMIT_SHARE, await pace());
        const isAppending = this.isAboveAll(bytesOf(next[0]));
        records.clear();
        next = this.gather(records, next, rest, share, isAppending);
        await beforeCommit?.();
        await committing;
        committing = isAppending ? this.append(records.packed()) : this.commit(records.packed());
        // A flush at full speed gathers its next commit meanwhile. A slower one leaves the disk free for that long.
        const isOverlapped = share === 1 && this.access !== 'bulk';
        // lmdb starts its thread in the next turn.
        await (isOverlapped ? Promise.race([committing, nextLoopTurn()]) : committing);
      }
    } finally {
      await committing;
    }
    spareRecords.push(new WeakRef(records), new WeakRef(spare));
  }

  /**
   * In a bulk load, stores records whose keys ascend and lie above all keys in the file. It commits on this thread,
   * since an append takes less time than handing it to another does.
   */
  async append(records: PackedRecords): Promise<void> {
    try {
      this.db.transactionSync(() => {
        this.highestKey = forEachRecord(records, (key, value) => {
          if (value) this.db.putSync(key, value, APPEND);
        }).copy();
      });
    } catch (error) {
      throw asSystemError(error);
    }
    await this.afterCommit(records);
    await nextLoopTurn();
  }

  /**
   * Ends a bulk load, and makes it durable. Its last commit changes no data, like that of a flush, since a
   * flipped bit in the file's header can make LMDB go back by one commit.
   */
  async finishBulk(): Promise<void> {
    await this.write([[PADDING_KEY, NO_BYTES]]);
    await this.sync();
  }

  /** Pins the current content. `whenGone` makes the error for reads after the view is released or closed. */
  pin(whenGone: () => Error): PinnedView {
    this.db.resetReadTxn();
    const transaction = this.db.useReadTransaction();
    const pinned = (): LmdbTransaction => {
      if (!this.pins.has(view)) throw whenGone();
      return transaction;
    };
    const view: PinnedView = {
      find: (key) => this.find(key, pinned()),
      get: (key) => this.get(key, pinned()),
      range: (range) => this.range(range, pinned()),
      release: () => {
        // Views of one moment share a counted transaction, so a second `done` would end another view.
        if (this.pins.delete(view)) transaction.done();
        if (this.isPinned) return;
        this.lastPinGone?.resolve();
        this.lastPinGone = undefined;
      },
    };
    this.pins.add(view);
    return view;
  }

  /** Resolves once all views are released. */
  async unpinned(): Promise<void> {
    if (!this.isPinned) return;
    this.lastPinGone ??= new Deferred();
    await this.lastPinGone.promise;
  }

  /**
   * Changes the access mode. No write may be under way, and no view held. After a failure, the file can only
   * be closed.
   */
  async reopen(access: Access): Promise<void> {
    if (access === this.access) return;
    this.isReopening = true;
    await Promise.all(this.fetches);
    // lmdb takes a few microtasks to close. In a fresh event loop iteration, no read can come between them.
    await nextLoopTurn();
    await this.db.close();
    this.db = openLmdb(this.directory, access);
    this.access = access;
    this.reader = this.newReader();
    this.isReopening = false;
  }

  sync(): Promise<void> {
    this.unsyncedBytes = 0;
    this.syncing = this.syncing.then(() => syncPath(join(this.directory, DATA_FILE)));
    return this.syncing;
  }

  async close(): Promise<void> {
    if (this.isClosed) return;
    this.isClosed = true;
    this.reader.close();
    for (const view of this.pins) view.release();
    await Promise.allSettled([...this.fetches, this.syncing]);
    await this.db.close();
  }

  /** Adds `first` and the writes after it, for as long as they can share a commit. Returns the next write. */
  private gather(
    records: CommitRecords,
    first: FileWrite,
    rest: Iterator<FileWrite>,
    share: number,
    isAppending: boolean,
  ): FileWrite | undefined {
    let next: FileWrite | undefined = first;
    while (next && records.count < share * COMMIT_WRITES && records.sizeBytes < share * COMMIT_BYTES) {
      const key = bytesOf(next[0]);
      if (this.isAboveAll(key) !== isAppending) break;
      if (isAppending) this.highestKey = key;
      const value = next[1] && Slice.of(next[1]);
      records.add(key, value);
      next = nextWrite(rest);
    }
    return next;
  }

  private isAboveAll(key: Slice): boolean {
    return this.highestKey !== undefined && key.compare(this.highestKey) > 0;
  }

  private newReader(): CheckedReader {
    return new CheckedReader(this.db, this.access !== 'format-1', (how) => {
      const error = damagedDataFile(how);
      this.onDamage?.(error);
      return error;
    });
  }

  /** Commits on LMDB's own thread. */
  private async commit(records: PackedRecords): Promise<void> {
    try {
      await this.db.batch(() => {
        forEachRecord(records, (key, value) => void (value ? this.db.put(key, value) : this.db.remove(key)));
      });
    } catch (error) {
      throw await causeOfFailedCommit(error);
    }
    await this.afterCommit(records);
  }

  private async afterCommit({ bytes }: PackedRecords): Promise<void> {
    this.db.resetReadTxn();
    this.unsyncedBytes += bytes.length;
    if (this.access !== 'bulk' || this.unsyncedBytes < BULK_SYNC_BYTES) return;
    // The load goes on during a sync, and waits only for the one before.
    await this.syncing;
    this.sync().catch(() => {});
  }
}

function takeRecords(): CommitRecords {
  return spareRecords.pop()?.deref() ?? new CommitRecords();
}

function nextWrite(writes: Iterator<FileWrite>): FileWrite | undefined {
  const next = writes.next();
  return next.done ? undefined : next.value;
}

function bytesOf(key: FileWrite[0]): Slice {
  if (typeof key === 'string') return sliceOfLatin1(key);
  return key instanceof Slice ? key : key.bytes;
}
