import { readdir, stat, unlink } from 'node:fs/promises';
import { join } from 'node:path';
import { type EbbError, shuttingDown, storageFailed } from '../base/errors.js';
import { probes } from '../base/probes.js';
import type { BufferPool, Flushable } from './buffer-pool.js';
import { checkDataFile } from './data-file-check.js';
import { Journal, segmentName } from './journal.js';
import type { Key, KeyRange, Pair, Reader, Write } from './key-value.js';
import { LmdbFile, type PinnedView } from './lmdb-file.js';
import { flushedThrough, recover } from './recovery.js';
import { WriteBuffer } from './write-buffer.js';

/** One store's committed data: a journal for durability, and write buffers over LMDB for reads. */
export class Engine implements Reader, Flushable {
  private readonly journal: Journal;
  private active: WriteBuffer;
  /** Flushes and pins, one after another. Never rejects. */
  private flushes: Promise<unknown> = Promise.resolve();
  private stoppedBy: EbbError | undefined;
  private markFailed!: (error: EbbError) => void;
  /** Resolves if the disk fails. Memory may then be ahead of it, so only a new engine can go on. */
  readonly failed = new Promise<EbbError>((resolve) => {
    this.markFailed = resolve;
  });

  /** The directory must hold a data file: one that is gone is lost data, and not an empty store. */
  static async open(directory: string, pool: BufferPool, isJustBuilt = false): Promise<Engine> {
    if (!isJustBuilt) await checkDataFile(directory);
    const file = new LmdbFile(directory);
    try {
      return new Engine(directory, pool, file, await recover(directory, file));
    } catch (error) {
      await file.close();
      throw error;
    }
  }

  private constructor(
    private readonly directory: string,
    private readonly pool: BufferPool,
    private readonly file: LmdbFile,
    firstSegment: number,
  ) {
    this.journal = new Journal(directory, firstSegment, (cause) => this.fail(cause));
    this.active = new WriteBuffer(file);
    pool.members.add(this);
  }

  get activeBytes(): number {
    return this.active.sizeBytes;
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

  /** Applies the writes, all or nothing. Reads see them at once, so answer only after `durable`. */
  commit(writes: Iterable<Write>): void {
    this.checkRunning();
    const { active, journal } = this;
    const bytesBefore = active.sizeBytes;
    for (const [key, value] of writes) {
      journal.append(key, value);
      if (value) active.put(key, value);
      else active.delete(key);
    }
    this.pool.grew(active.sizeBytes - bytesBefore);
  }

  /** Resolves once all that was committed so far is on disk. */
  durable(): Promise<void> {
    return this.journal.durable();
  }

  freeze(): void {
    const frozen = this.active;
    if (frozen.sizeBytes === 0) return;
    const successor = new WriteBuffer(frozen);
    this.active = successor;
    this.pool.froze(frozen.sizeBytes);
    const journaled = this.journal.durable();
    const segment = this.journal.endSegment();

    this.flushes = this.flushes
      .then(async () => {
        // LMDB must never hold a write that a crash could take out of the journal.
        await journaled;
        this.checkRunning();
        await this.pool.flushTurns.run(async () => {
          const startMs = performance.now();
          await this.file.write(frozen.sortedWrites());
          await this.file.write([flushedThrough(segment)]);
          probes.flush.report(performance.now() - startMs);
        });
        successor.base = this.file;
        await unlink(join(this.directory, segmentName(segment)));
      })
      .catch((cause: unknown) => this.fail(cause))
      .finally(() => this.pool.freed(frozen.sizeBytes));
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
    const view = this.flushes.then(() => {
      this.checkRunning();
      return this.file.pin(() => this.stoppedBy ?? shuttingDown());
    });
    this.flushes = Promise.allSettled([view]);
    return view;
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
    this.pool.members.delete(this);
    await this.flushes;
    await this.journal.close();
    await this.file.close();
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
