// The storage engine: one store's durable, ordered key-value data, behind the interfaces in key-value.ts.
// A commit appends a write batch to the journal (wal/) and copies it into the active write buffer
// (memtable/). A read tries the write buffers, newest first, then the read cache, then the data file (lmdb/).
// When the buffers fill, write-buffer-manager.ts freezes the largest. The engine flushes that buffer to LMDB,
// and then deletes its journal segment. disk-space.ts refuses new data before the disk is full.
import { open, readdir, rename, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { syncPath } from '../base/durable-files.js';
import { type EbbError, shuttingDown, storageFailed } from '../base/errors.js';
import { probes } from '../base/probes.js';
import type { Key, KeyRange, Pair, Reader } from './key-value.js';
import { CompactCopy } from './lmdb/compact-copy.js';
import { checkDataFile } from './lmdb/data-file-check.js';
import { DATA_FILE, type FileUsage, LmdbFile, type PinnedView } from './lmdb/lmdb-file.js';
import { LOCK_FILE } from './lmdb/lmdb-open.js';
import { ReadCache } from './lmdb/read-cache.js';
import { Memtable } from './memtable/memtable.js';
import type { WriteBatch } from './memtable/write-batch.js';
import { flushedThrough, recover } from './wal/recovery.js';
import { WriteAheadLog } from './wal/write-ahead-log.js';
import { FLUSH_GROWTH, type Flushable, type WriteBufferManager } from './write-buffer-manager.js';

/** One store's committed data: a journal for durability, and write buffers over LMDB for reads. */
export class Engine implements Reader, Flushable {
  private readonly wal: WriteAheadLog;
  private active: Memtable;
  private frozenBytes = 0;
  /** The data file as of the last flush. */
  usage: FileUsage;
  private copy: CompactCopy | undefined;
  /** Settles when the last queued compaction ends. Never rejects. */
  private compaction: Promise<unknown> = Promise.resolve();
  /** Files that a compaction has replaced, each until its last view is released and it is closed. */
  private readonly replaced = new Map<LmdbFile, Promise<unknown>>();
  /** The queue that runs flushes, pins, and reopening or replacing the file, one at a time. Never rejects. */
  private flushes: Promise<unknown> = Promise.resolve();
  private stoppedBy: EbbError | undefined;
  private markFailed!: (error: EbbError) => void;
  /** Resolves if the disk fails. Memory may then be ahead of the disk, so the store needs a new engine. */
  readonly failed = new Promise<EbbError>((resolve) => {
    this.markFailed = resolve;
  });

  /**
   * Checks the data file, unless it was just built, and replays the journal. The directory must hold a data
   * file: a missing one means lost data, and not an empty store.
   */
  static async open(
    directory: string,
    writeBuffers: WriteBufferManager,
    isJustBuilt = false,
  ): Promise<Engine> {
    if (!isJustBuilt) {
      await checkDataFile(directory);
      // A compaction may have been cut off between its rename and its sync.
      await syncPath(directory);
    }
    const file = new LmdbFile(directory);
    try {
      return new Engine(
        directory,
        writeBuffers,
        file,
        await recover(directory, file, writeBuffers.paceFlush),
      );
    } catch (error) {
      await file.close();
      throw error;
    }
  }

  private constructor(
    private readonly directory: string,
    private readonly writeBuffers: WriteBufferManager,
    private file: LmdbFile,
    firstSegment: number,
  ) {
    this.wal = new WriteAheadLog(directory, firstSegment, (cause) => this.fail(cause));
    this.active = new Memtable(this.fileReader());
    this.usage = file.usage();
    writeBuffers.members.add(this);
    writeBuffers.noteWriter(this);
  }

  get activeBytes(): number {
    return this.active.sizeBytes;
  }

  get spareBytes(): number {
    const reusableBytes = this.file.isPinned ? 0 : this.usage.fileBytes - this.usage.usedBytes;
    return reusableBytes - FLUSH_GROWTH * (this.activeBytes + this.frozenBytes);
  }

  /** How many data files compaction holds open beside the store's own. */
  get extraFiles(): number {
    return (this.copy ? 1 : 0) + this.replaced.size;
  }

  get isRunning(): boolean {
    return this.stoppedBy === undefined;
  }

  get(key: Key): Buffer | undefined {
    this.checkRunning();
    return this.active.get(key);
  }

  range(range: KeyRange): Iterable<Pair> {
    this.checkRunning();
    return this.active.range(range);
  }

  /** Applies the batch atomically. Reads see it at once, but it is on disk only when `durable` resolves. */
  commit({ table, offsets }: WriteBatch): void {
    this.checkRunning();
    const { active, wal } = this;
    const bytesBefore = active.sizeBytes;
    active.table.prefetch(table, offsets);
    for (const offset of offsets) {
      const value = table.valueAt(offset);
      wal.append(table, offset, value);
      active.adopt(table, offset, value);
    }
    this.writeBuffers.grew(active.sizeBytes - bytesBefore);
  }

  /** Resolves once all that was committed so far is on disk. */
  durable(): Promise<void> {
    return this.wal.durable();
  }

  freeze(): void {
    const frozen = this.active;
    if (frozen.sizeBytes === 0) return;
    const successor = new Memtable(frozen);
    this.active = successor;
    this.frozenBytes += frozen.sizeBytes;
    this.writeBuffers.froze(frozen.sizeBytes);
    const logged = this.wal.durable();
    const segment = this.wal.endSegment();

    this.flushes = this.flushes
      .then(async () => {
        // LMDB must never hold a write that a crash could take out of the journal.
        await logged;
        this.checkRunning();
        await this.writeBuffers.flushPermits.run(async () => {
          const startMs = performance.now();
          await this.startWriting();
          await this.file.write(frozen.sortedWrites(), this.writeBuffers.paceFlush);
          await this.file.write([flushedThrough(segment)]);
          await this.copy?.follow(frozen.sortedWrites(), this.writeBuffers.paceFlush);
          await this.copy?.follow([flushedThrough(segment)], this.writeBuffers.paceFlush);
          probes.flush.report(performance.now() - startMs);
        });
        successor.base = this.fileReader();
        this.usage = this.file.usage();
        await this.wal.remove(segment);
      })
      .catch((cause: unknown) => this.fail(cause))
      .finally(() => {
        this.frozenBytes -= frozen.sizeBytes;
        this.writeBuffers.freed(frozen.sizeBytes);
      });
  }

  stopWriting(): void {
    const reopen = async (): Promise<void> => {
      if (!this.isRunning || this.writeBuffers.writers.has(this)) return;
      if (this.file.isPinned) void this.file.unpinned().then(() => this.stopWriting());
      else await this.file.reopen('read-only');
    };
    this.flushes = this.flushes.then(reopen).catch((cause: unknown) => this.fail(cause));
  }

  /** Resolves once all that was committed so far is in LMDB. */
  async flush(): Promise<void> {
    this.freeze();
    await this.flushes;
    this.checkRunning();
  }

  /** A view of exactly what is committed at the moment of the call. Writes go on meanwhile. */
  pin(): Promise<PinnedView> {
    this.freeze();
    return this.betweenFlushes(async () => {
      // A pinned file cannot be reopened, so make it writable now for the flushes that will follow.
      await this.startWriting();
      return this.file.pin(() => this.stoppedBy ?? shuttingDown());
    });
  }

  /**
   * Replaces the data file by a copy without free pages, built at `scratchPath`, while reads and writes go
   * on. `beforeSlice` is called before each slice is copied, and may throw to cancel the compaction.
   */
  compact(scratchPath: string, beforeSlice: () => void): Promise<void> {
    const compaction = this.compaction.then(async () => {
      this.checkRunning();
      try {
        const copy = await CompactCopy.start(this.file, scratchPath);
        this.copy = copy;
        do {
          this.checkRunning();
          beforeSlice();
        } while (!(await copy.step(this.writeBuffers.pacer)));
        await this.betweenFlushes(async () => {
          await copy.finish();
          await this.replaceFile(scratchPath);
        });
      } finally {
        await this.copy?.close();
        this.copy = undefined;
        await rm(scratchPath, { recursive: true, force: true });
      }
    });
    this.compaction = Promise.allSettled([compaction]);
    return compaction;
  }

  async diskBytes(): Promise<number> {
    const names = await readdir(this.directory);
    // A flush may remove a journal file meanwhile.
    const files = await Promise.allSettled(names.map((name) => stat(join(this.directory, name))));
    return files.reduce((sum, file) => sum + (file.status === 'fulfilled' ? file.value.size : 0), 0);
  }

  /** Later calls fail with `reason`. What is not flushed yet stays in the journal. */
  async close(reason: EbbError): Promise<void> {
    this.stoppedBy ??= reason;
    this.freeze();
    this.writeBuffers.members.delete(this);
    await this.compaction;
    await this.flushes;
    this.writeBuffers.writers.delete(this);
    await this.wal.close();
    for (const [file, closed] of this.replaced) await Promise.all([file.close(), closed]);
    await this.file.close();
  }

  private async startWriting(): Promise<void> {
    this.writeBuffers.noteWriter(this);
    await this.file.reopen('durable').catch((cause: unknown) => {
      throw this.fail(cause);
    });
  }

  /**
   * Returns a cached reader of the data file, valid until the next flush ends. While that flush runs, its
   * frozen write buffer hides the keys that it changes, so no stale value is read.
   */
  private fileReader(): Reader {
    return new ReadCache(this.file, this.writeBuffers.readBudget);
  }

  private betweenFlushes<T>(work: () => T | Promise<T>): Promise<T> {
    const result = this.flushes.then(() => {
      this.checkRunning();
      return work();
    });
    this.flushes = Promise.allSettled([result]);
    return result;
  }

  /** Swaps in the compacted copy. Both files hold the same records, so a crash may leave either one. */
  private async replaceFile(copyDirectory: string): Promise<void> {
    const old = this.file;
    // Whoever closes a removed file last waits while its blocks are freed. LMDB closes on the main thread, so
    // this extra handle is closed after it, on the thread pool.
    const lastHandle = await open(join(this.directory, DATA_FILE), 'r');
    try {
      // The lock file is replaced too, since the old one lists the old data file's readers.
      for (const name of [DATA_FILE, LOCK_FILE])
        await rename(join(copyDirectory, name), join(this.directory, name));
      await syncPath(this.directory);
      this.file = new LmdbFile(this.directory);
    } catch (cause) {
      await lastHandle.close();
      throw this.fail(cause);
    }
    this.writeBuffers.noteWriter(this);
    let lowest = this.active;
    while (lowest.base instanceof Memtable) lowest = lowest.base;
    lowest.base = this.fileReader();
    this.usage = this.file.usage();

    const { isPinned } = old;
    const closing = old
      .unpinned()
      .then(() => old.close())
      .finally(() => lastHandle.close());
    const closed = Promise.allSettled([closing]).then(() => this.replaced.delete(old));
    this.replaced.set(old, closed);
    if (!isPinned) await closed;
  }

  private checkRunning(): void {
    if (this.stoppedBy) throw this.stoppedBy;
  }

  private fail(cause: unknown): EbbError {
    if (cause === this.stoppedBy && this.stoppedBy) return this.stoppedBy;
    const error = storageFailed(cause);
    if (!this.stoppedBy) this.markFailed(error);
    this.stoppedBy ??= error;
    return error;
  }
}
