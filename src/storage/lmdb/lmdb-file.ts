// The data at rest: one LMDB file per store. Flushes write to it through LmdbFile, and reads that miss the
// write buffers reach it through read-cache.ts. data-file-check.ts validates the file before lmdb-open.ts
// maps it, within the limit that address-space.ts tracks. Two modules build a whole file: tree-builder.ts
// from sorted keys, for a restore, and compact-copy.ts from a live file, for compaction.
import { join } from 'node:path';
import { NO_BYTES } from '../../base/bytes.js';
import { Deferred } from '../../base/concurrency/deferred.js';
import { nextLoopTurn } from '../../base/concurrency/pacer.js';
import { syncPath } from '../../base/durable-files.js';
import { MIB } from '../../base/limits.js';
import type { Key, KeyRange, Pair, Reader, Write, ZeroCopyReader } from '../key-value.js';
import { causeOfFailedCommit, exactly, statsOf } from './lmdb-internals.js';
import { type Access, type Database, type LmdbTransaction, openLmdb } from './lmdb-open.js';

export const DATA_FILE = 'data.mdb';

/** The full size of one commit of a flush. Small commits keep the thread and the disk free for the journal. */
const COMMIT_WRITES = 4096;
const COMMIT_BYTES = 8 * MIB;
const LEAST_COMMIT_SHARE = 1 / 128;

/** Called before each commit, which it may delay. Returns the commit's size as a share of the full size. */
export type Pace = () => number | Promise<number>;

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
export class LmdbFile implements ZeroCopyReader {
  private db: Database;
  private readonly pins = new Set<PinnedView>();
  private readonly openRanges = new Set<Iterator<unknown>>();
  private isClosed = false;
  private isZeroCopy = false;
  private lastPinGone: Deferred | undefined;
  private readonly decode = (shared: Buffer): Buffer =>
    this.isZeroCopy ? exactly(shared) : copyOut(exactly(shared));

  constructor(
    private readonly directory: string,
    private access: Access = 'durable',
  ) {
    this.db = openLmdb(directory, access, this.decode);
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

  get(key: Key, transaction?: LmdbTransaction): Buffer | undefined {
    return this.db.get(key, transaction && { transaction });
  }

  getZeroCopy(key: Key): Buffer | undefined {
    this.isZeroCopy = true;
    try {
      return this.db.get(key);
    } finally {
      this.isZeroCopy = false;
    }
  }

  *range(
    { from, to, reverse, isZeroCopy = false }: KeyRange,
    transaction?: LmdbTransaction,
  ): Generator<Pair, void> {
    if (from >= to) return;
    const bounds = reverse
      ? { start: to, end: from, reverse, exclusiveStart: true, inclusiveEnd: true, transaction }
      : { start: from, end: to, transaction };
    const entries = this.db.getRange(bounds)[Symbol.iterator]();
    this.openRanges.add(entries);
    try {
      for (;;) {
        this.isZeroCopy = isZeroCopy;
        const next = entries.next();
        this.isZeroCopy = false;
        if (next.done) return;
        yield [next.value.key, next.value.value];
        if (this.isClosed) throw new Error('the data file was closed during a read');
      }
    } finally {
      this.isZeroCopy = false;
      if (this.openRanges.delete(entries)) entries.return?.();
    }
  }

  /** Stores the writes durably, on LMDB's own thread, in several commits. */
  async write(writes: Iterable<Write>, pace: Pace = () => 1): Promise<void> {
    const rest = writes[Symbol.iterator]();
    let next = rest.next();
    while (!next.done) {
      const share = Math.max(LEAST_COMMIT_SHARE, await pace());
      await this.commit(() => {
        let sizeBytes = 0;
        for (
          let count = 0;
          !next.done && count < share * COMMIT_WRITES && sizeBytes < share * COMMIT_BYTES;
          count++
        ) {
          sizeBytes += next.value[1]?.length ?? 0;
          this.enqueue(next.value);
          next = rest.next();
        }
      });
    }
  }

  /** Stores the writes durably in one commit, and blocks meanwhile. */
  writeAtomically(writes: Iterable<Write>): void {
    this.db.transactionSync(() => {
      for (const write of writes) this.enqueue(write);
    });
    this.db.resetReadTxn();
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
    // lmdb takes a few microtasks to close. In a fresh event loop iteration, no read can come between them.
    await nextLoopTurn();
    await this.db.close();
    this.db = openLmdb(this.directory, access, this.decode);
    this.access = access;
  }

  sync(): Promise<void> {
    return syncPath(join(this.directory, DATA_FILE));
  }

  async close(): Promise<void> {
    if (this.isClosed) return;
    this.isClosed = true;
    // A cursor that outlives its file crashes the process when it is next touched.
    for (const entries of this.openRanges) entries.return?.();
    this.openRanges.clear();
    for (const view of this.pins) view.release();
    await this.db.close();
  }

  private enqueue([key, value]: Write): void {
    void (value ? this.db.put(key, value) : this.db.remove(key));
  }

  private async commit(enqueueWrites: () => void): Promise<void> {
    try {
      await this.db.batch(enqueueWrites);
    } catch (error) {
      throw await causeOfFailedCommit(error);
    }
    this.db.resetReadTxn();
  }
}

function copyOut(value: Buffer): Buffer {
  if (value === NO_BYTES) return value;
  const copy = Buffer.allocUnsafe(value.length);
  copy.set(value);
  return copy;
}
