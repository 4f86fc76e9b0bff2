import { statfsSync } from 'node:fs';
import { EbbError } from '../base/errors.js';
import { KIB, MIB } from '../base/limits.js';
import { blockBytesOf } from './block-size.js';
import type { Reader } from './key-value.js';
import { FLUSH_GROWTH, type Flushable, type WriteBufferManager } from './write-buffer-manager.js';

const DEFAULT_MIN_FREE_BYTES = 256 * MIB;
/** The default reserve takes at most this share of the file system, so a small disk has room for data. */
const DEFAULT_MAX_SHARE = 1 / 8;
/** With a smaller reserve, not even a delete could be flushed. */
const LEAST_RESERVE_BYTES = 2 * MIB;
const LEAST_BUFFER_BYTES = 256 * KIB;
/** Flushes use commits of full size while this much is free. */
const AMPLE_BYTES = 256 * MIB;
/** A byte that is written goes to the journal, and then to the data file. */
const WRITE_COST = 1 + FLUSH_GROWTH;
/** How long `checkScratch` trusts a measurement. */
const FRESH_MS = 2;

/**
 * Tracks the free space of the data directory's file system, and refuses writes that do not fit. A reserve
 * stays free for the work that reclaims space: deletes and cleanup, which write before they free anything,
 * and compaction.
 */
export class DiskSpace {
  freeBytes = 0;
  totalBytes = 0;
  reserveBytes = 0;
  /** What new data may take: the free space less the reserve, and less what flushes will still need. */
  roomBytes = 0;
  /** Called at each measurement while `isTight` is true. */
  onTight: (() => void) | undefined;
  /** Until `writeBuffers.writtenBytes` reaches this value, writes fit without another measurement. */
  private safeWrittenBytes = 0;
  private measuredAtMs = 0;
  private readonly blockBytes: number;

  constructor(
    private readonly path: string,
    private readonly writeBuffers: WriteBufferManager,
    private readonly minFreeBytes = DEFAULT_MIN_FREE_BYTES,
  ) {
    this.blockBytes = blockBytesOf(path);
    this.measure();
  }

  get isFull(): boolean {
    return this.roomBytes < 0;
  }

  /** Whether space is short enough that optional files should be removed. */
  get isTight(): boolean {
    return this.roomBytes < 2 * this.reserveBytes;
  }

  /** Whether the write buffers can be flushed, if need be into the reserve. */
  get canFlush(): boolean {
    return this.roomBytes + this.reserveBytes > LEAST_RESERVE_BYTES / 2;
  }

  /** Measures the free space, and scales the write buffers and flush commits to it. Takes microseconds. */
  measure(): void {
    const { writeBuffers, minFreeBytes, blockBytes } = this;
    const { bavail, blocks } = statfsSync(this.path);
    this.measuredAtMs = performance.now();
    this.totalBytes = blocks * blockBytes;
    // Some network file systems report no size at all.
    this.freeBytes = blocks > 0 ? bavail * blockBytes : Number.MAX_SAFE_INTEGER;
    const limitBytes =
      minFreeBytes === DEFAULT_MIN_FREE_BYTES ? DEFAULT_MAX_SHARE * this.totalBytes : Infinity;
    this.reserveBytes = Math.max(LEAST_RESERVE_BYTES, Math.min(minFreeBytes, limitBytes));
    let unclaimedBytes = this.freeBytes;
    for (const { spareBytes } of writeBuffers.members) unclaimedBytes += Math.min(0, spareBytes);
    this.roomBytes = unclaimedBytes - this.reserveBytes;
    this.safeWrittenBytes = writeBuffers.writtenBytes + this.roomBytes / (2 * WRITE_COST);

    writeBuffers.diskShare = Math.min(1, unclaimedBytes / AMPLE_BYTES);
    // With smaller write buffers, journal segments are removed sooner, and writers wait for flushes instead
    // of being refused. But a flush that must fail is not hurried: it would take its store out of service.
    const bufferBytes = Math.max(
      LEAST_BUFFER_BYTES,
      Math.min(this.reserveBytes, this.freeBytes) / 16,
      (this.freeBytes - this.reserveBytes) / (WRITE_COST + 1),
    );
    writeBuffers.limitTo(this.canFlush ? bufferBytes : Infinity);
    if (this.isTight) this.onTight?.();
  }

  /** Throws DISK_FULL unless the store may add data, given `pendingBytes` that are not committed yet. */
  checkWrite(store: Flushable, pendingBytes: number): void {
    if (this.writeBuffers.writtenBytes + pendingBytes < this.safeWrittenBytes) return;
    this.measure();
    // The write that crosses into the reserve may borrow half of it. So may the journal of a store whose data
    // file has free pages, since there may be no room to compact that file.
    const isOpen = this.roomBytes + Math.max(0, store.spareBytes) >= 0;
    if (!isOpen || WRITE_COST * pendingBytes > this.roomBytes + this.reserveBytes / 2) throw this.refusal();
  }

  /** Throws unless a scratch file may grow by this much. Cheap enough to call for each record. */
  checkScratch(sizeBytes = 0): void {
    if (sizeBytes <= this.roomBytes && performance.now() - this.measuredAtMs < FRESH_MS) return;
    this.measure();
    if (sizeBytes > this.roomBytes) throw this.refusal();
  }

  /** Wraps a reader whose data is being spooled to disk, so that its reads fail once the disk is full. */
  whileRoom(source: Reader): Reader {
    const checked = (): Reader => {
      this.checkScratch();
      return source;
    };
    return {
      find: (key) => checked().find(key),
      get: (key) => checked().get(key),
      range: (range) => checked().range(range),
    };
  }

  /** Whether a compacted copy fits. It frees more than it takes, so it may use most of the reserve. */
  fitsCopy(sizeBytes: number): boolean {
    this.measure();
    return sizeBytes <= this.roomBytes + (3 / 4) * this.reserveBytes;
  }

  refusal(): EbbError {
    const [free, reserve] = [this.freeBytes, this.reserveBytes].map((bytes) => Math.floor(bytes / MIB));
    return new EbbError(
      'DISK_FULL',
      `The server's disk has no room for this: ${free} MiB are free, and ${reserve} MiB are kept for ` +
        'deletes and cleanup (--min-free-mib). Nothing was changed. Delete data or free some space, and try again.',
    );
  }
}
