// The storage engine: one store's durable, ordered key-value data, behind the interfaces in key-value.ts.
// A commit appends a write batch to the journal (wal/) and copies it into the active write buffer
// (memtable/). A read tries the write buffers, newest first, then the flushed writes that are still in memory,
// the read cache, and the data file (lmdb/). When the journals are long, write-buffer-manager.ts starts a
// flush: the engine writes the changed keys to LMDB and deletes their journal segment, and the buffer stays in use.
// When memory is short, or a view is pinned, the buffer is frozen as well, and later writes go to a new one.
// disk-space.ts refuses new data before the disk is full. runs/ follows the journal, for checkpoints.

import { open, readdir, rename, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { syncPath } from '../base/durable-files.js';
import { EbbError, shuttingDown, storageFailed } from '../base/errors.js';
import { MIB } from '../base/limits.js';
import { probes } from '../base/probes.js';
import type { Slice } from '../base/slices/slice.js';
import { FlushProgress } from './flush-progress.js';
import { HashedKey } from './hashed-key.js';
import type { AnyKey, KeyRange, Layer, Pair, Reader } from './key-value.js';
import { CompactCopy } from './lmdb/compact-copy.js';
import { checkDataFile } from './lmdb/data-file-check.js';
import { DATA_FILE, type FileUsage, LmdbFile, type PinnedView } from './lmdb/lmdb-file.js';
import { LOCK_FILE } from './lmdb/lmdb-open.js';
import { ReadCache } from './lmdb/read-cache.js';
import { FlushedTable } from './memtable/flushed-table.js';
import type { KeyTable } from './memtable/key-table.js';
import { Memtable } from './memtable/memtable.js';
import type { WriteBatch } from './memtable/write-batch.js';
import { prefetchFromDisk, prefetchFromMemory } from './prefetch.js';
import { ChangeLog, recoverSpans } from './runs/change-log.js';
import type { RunWorkers } from './runs/run-workers.js';
import type { Span } from './runs/spans.js';
import { flushedThrough, replay, type Segments, settle } from './wal/recovery.js';
import { WriteAheadLog } from './wal/write-ahead-log.js';
import { FLUSH_GROWTH, type Flushable, type WriteBufferManager } from './write-buffer-manager.js';

/** What a record takes in LMDB beyond what it takes in the journal. */
const RECORD_OVERHEAD_BYTES = 16;
/** A smaller data file is not read ahead, since its pages stay in the page cache while the store is in use. */
const SMALL_FILE_BYTES = 8 * MIB;

export interface EngineOptions {
  /** The data file needs no check. */
  readonly isJustBuilt?: boolean;
  /** Without them, the engine keeps no change log. */
  readonly runWorkers?: RunWorkers;
}

/** One store's committed data: a journal for durability, and write buffers over LMDB for reads. */
export class Engine implements Reader, Flushable {
  private readonly wal: WriteAheadLog;
  readonly changes: ChangeLog | undefined;
  private readonly flushed: FlushedTable<ReadCache>;
  /** The `unflushedBytes` of the generations that are being flushed. */
  flushingBytes = 0;
  private compactions = 0;
  journalBytes = 0;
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
  /** Resolves if the disk fails, or a read finds damage. The store then needs a new engine. */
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
    { isJustBuilt, runWorkers }: EngineOptions = {},
  ): Promise<Engine> {
    if (!isJustBuilt) {
      await checkDataFile(directory);
      // A compaction may have been cut off between its rename and its sync.
      await syncPath(directory);
    }
    const file = new LmdbFile(directory);
    try {
      const recovered = new Memtable(file);
      const replayed = await replay(directory, file, (writes) => recovered.replay(writes));
      await settle(directory, replayed);
      const spans = await recoverSpans(directory, runWorkers && replayed);
      const engine = new Engine(
        directory,
        writeBuffers,
        file,
        recovered,
        replayed,
        runWorkers && { runWorkers, spans },
      );
      engine.grew(recovered.sizeBytes, replayed.sizeBytes);
      return engine;
    } catch (error) {
      await file.close();
      throw error;
    }
  }

  private constructor(
    private readonly directory: string,
    private readonly writeBuffers: WriteBufferManager,
    private file: LmdbFile,
    private active: Memtable,
    segments: Segments,
    log: { runWorkers: RunWorkers; spans: Span[] } | undefined,
  ) {
    this.wal = new WriteAheadLog(directory, segments, (cause) => this.fail(cause));
    this.changes = log && new ChangeLog(directory, this.wal, log.runWorkers, log.spans);
    this.flushed = new FlushedTable(this.fileReader());
    active.base = this.flushed;
    this.usage = file.usage();
    writeBuffers.members.add(this);
    writeBuffers.noteWriter(this);
  }

  get activeBytes(): number {
    return this.active.sizeBytes;
  }

  get spareBytes(): number {
    const reusableBytes = this.file.isPinned ? 0 : this.usage.fileBytes - this.usage.usedBytes;
    return reusableBytes - FLUSH_GROWTH * (this.unflushedBytes + this.flushingBytes);
  }

  /** At least the size of the records that the next flush will write. */
  private get unflushedBytes(): number {
    return Math.min(this.activeBytes, this.journalBytes + RECORD_OVERHEAD_BYTES * this.active.keyCount);
  }

  /** How many data files compaction holds open beside the store's own. */
  get extraFiles(): number {
    return (this.copy ? 1 : 0) + this.replaced.size;
  }

  get isRunning(): boolean {
    return this.stoppedBy === undefined;
  }

  find(key: HashedKey): Slice | undefined {
    this.checkRunning();
    return this.active.find(key);
  }

  get(key: AnyKey): Slice | undefined {
    return this.find(HashedKey.of(key))?.copy();
  }

  /** Loads what memory holds of a few keys into the processor's cache. Keys are sought in `batch` first. */
  prefetch(keys: readonly HashedKey[], batch?: WriteBatch): void {
    prefetchFromMemory(batch ? [batch.table, ...this.tables()] : this.tables(), keys);
  }

  /** Brings the pages of those keys that memory lacks into the page cache, without blocking. */
  async fetchPages(keys: readonly HashedKey[]): Promise<void> {
    if (this.usage.usedBytes < SMALL_FILE_BYTES) return;
    await prefetchFromDisk(this.tables(), keys, this.writeBuffers.pageFaults, (some) =>
      this.file.fetchPages(some),
    );
  }

  range(range: KeyRange): Iterable<Pair> {
    this.checkRunning();
    return this.active.range(range);
  }

  /** Applies the batch atomically. Reads see it at once, but it is on disk only when `durable` resolves. */
  commit({ table, offsets }: WriteBatch): void {
    this.checkRunning();
    const { active } = this;
    const bytesBefore = active.sizeBytes;
    const journalBytes = this.wal.append(table, offsets);
    active.adopt(table, offsets);
    this.grew(active.sizeBytes - bytesBefore, journalBytes);
  }

  /** Resolves once all that was committed so far is on disk. */
  durable(): Promise<void> {
    return this.wal.durable();
  }

  startFlush(): void {
    if (this.active.keyCount === 0) return;
    // A compaction repeats each flush on its copy, and needs the same values both times.
    if (this.compactions > 0) this.freeze();
    else this.queueFlush(this.active.nextInPlace());
  }

  freeze(): void {
    if (this.active.sizeBytes > 0) this.queueFlush(new Memtable(this.active));
  }

  evict(): void {
    this.flushed.evict();
    this.writeBuffers.retains(this, 0);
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
    this.startFlush();
    await this.flushes;
    this.checkRunning();
  }

  /** A view of exactly what is committed at the moment of the call. Writes go on meanwhile. */
  pin(): Promise<PinnedView> {
    this.freezeIfUnflushed();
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
    this.compactions++;
    this.freezeIfUnflushed();
    const compaction = this.compaction.then(async () => {
      try {
        await this.betweenFlushes(() => {});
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
        this.compactions--;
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
    return files.reduce(
      (sum, file) => sum + (file.status === 'fulfilled' ? file.value.size : 0),
      this.changes?.sizeBytes ?? 0,
    );
  }

  /** Later calls fail with `reason`. What is not flushed yet stays in the journal. */
  async close(reason: EbbError): Promise<void> {
    this.stoppedBy ??= reason;
    this.freeze();
    this.writeBuffers.members.delete(this);
    await this.compaction;
    await this.flushes;
    await this.changes?.close();
    this.evict();
    this.writeBuffers.writers.delete(this);
    await this.wal.close();
    for (const [file, closed] of this.replaced) await Promise.all([file.close(), closed]);
    await this.file.close();
  }

  /** The tables that a read tries, in order. */
  private tables(): KeyTable[] {
    const tables: KeyTable[] = [];
    for (let layer: Layer = this.active; layer instanceof Memtable; layer = layer.base)
      tables.push(layer.table);
    if (this.flushed.table) tables.push(this.flushed.table);
    return tables.concat(this.flushed.base.tables);
  }

  private grew(memoryBytes: number, journalBytes: number): void {
    this.journalBytes += journalBytes;
    this.changes?.grew(journalBytes);
    this.writeBuffers.grew(memoryBytes, journalBytes);
  }

  /** Ends the active generation. `successor` takes the writes from now on. */
  private queueFlush(successor: Memtable): void {
    const ended = this.active;
    const isFrozen = successor.table !== ended.table;
    const size = { memoryBytes: isFrozen ? ended.sizeBytes : 0, journalBytes: this.journalBytes };
    const { unflushedBytes } = this;
    this.flushingBytes += unflushedBytes;
    this.active = successor;
    this.journalBytes = 0;
    const segment = this.wal.endSegment();
    const progress = new FlushProgress(this.writeBuffers, size, ended.keyCount);

    this.flushes = this.flushes
      .then(async () => {
        this.checkRunning();
        if (ended.keyCount > 0) await this.writeToFile(ended, segment, progress);
        this.flushed.base = this.fileReader();
        if (isFrozen) this.flushed.endFlush(ended);
        successor.base = this.flushed;
        this.usage = this.file.usage();
        await this.wal.remove(segment);
      })
      .catch((cause: unknown) => this.fail(cause))
      .finally(() => {
        this.flushingBytes -= unflushedBytes;
        progress.end();
        this.writeBuffers.retains(this, this.flushed.sizeBytes);
      });
  }

  /** Makes sure that the queued flushes leave the file exactly as the store is now, whatever is written later. */
  private freezeIfUnflushed(): void {
    if (this.active.keyCount > 0 || this.active.base !== this.flushed) this.freeze();
  }

  private async writeToFile(ended: Memtable, segment: number, progress: FlushProgress): Promise<void> {
    const { paceFlush, flushPermits } = this.writeBuffers;
    // LMDB must never hold a write that a crash could take out of the journal. In a table that is still in use, a
    // value may be newer than its generation, which replaying the journal puts right.
    const journaled = (): Promise<void> => this.wal.durable();
    await journaled();
    const outlived = this.changes?.outlive(segment);
    await flushPermits.run(async () => {
      const startMs = performance.now();
      this.checkRunning();
      await this.startWriting();
      // A large table will take the place of the flushed writes that are kept, and a small one updates them.
      if (2 * ended.sizeBytes >= this.flushed.sizeBytes) this.evict();
      const runs = await ended.runsToFlush();
      const writes = ended.writesToFlush(runs, (offset) => {
        progress.countKey();
        this.flushed.follow(ended.table, offset);
      });
      await this.file.write(writes, progress.pace, journaled);
      await outlived;
      // The flush may have left out a key that a later generation removed.
      await this.file.write([flushedThrough(segment)], undefined, journaled);
      await this.copy?.follow(ended.sortedWrites(runs), paceFlush);
      await this.copy?.follow([flushedThrough(segment)], paceFlush);
      probes.flush.report(performance.now() - startMs);
    });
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
  private fileReader(): ReadCache {
    this.file.onDamage = (error) => this.fail(error);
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
    this.flushed.base = this.fileReader();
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
    const error =
      cause instanceof EbbError && cause.reason === 'CORRUPT_STORE' ? cause : storageFailed(cause);
    if (!this.stoppedBy) this.markFailed(error);
    this.stoppedBy ??= error;
    return error;
  }
}
