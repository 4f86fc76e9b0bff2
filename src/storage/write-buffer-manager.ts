import { Deferred } from '../base/concurrency/deferred.js';
import type { Pacer } from '../base/concurrency/pacer.js';
import { Semaphore } from '../base/concurrency/semaphore.js';
import { MIB } from '../base/limits.js';
import type { Pace } from './lmdb/lmdb-file.js';
import { ReadBudget } from './lmdb/read-cache.js';

export const DEFAULT_BUFFER_BYTES = 192 * MIB;

/** More at once would delay the journals' fsyncs, and take the threads that run them. */
const CONCURRENT_FLUSHES = 2;

/**
 * A file that is open for writing holds 2 MiB, and every page of its largest commit until it is closed.
 * So only the stores that wrote last keep theirs that way.
 */
const WRITABLE_FILES = 4;

/** A flush that has time rests between commits of this share of the full size, so that requests wait less. */
const GENTLE_SHARE = 1 / 4;
/** It has time while the buffers hold less than this share of their capacity. */
const GENTLE_BELOW = 0.6;

/** The most that a data file grows for each byte flushed: a page may stay half empty. */
export const FLUSH_GROWTH = 2;

export interface Flushable {
  /** The size of the buffer that still takes writes. */
  readonly activeBytes: number;
  /** The free space inside the data file once the buffers are flushed. Negative if the file must grow. */
  readonly spareBytes: number;
  /** Freezes that buffer and starts to flush it. */
  freeze(): void;
  /** Reopens its file for reading only, as soon as it can. */
  stopWriting(): void;
}

/** Bounds the write buffers of all stores together. */
export class WriteBufferManager {
  readonly flushPermits = new Semaphore(CONCURRENT_FLUSHES);
  readonly readBudget = new ReadBudget();
  readonly members = new Set<Flushable>();
  /** The least recent first. */
  readonly writers = new Set<Flushable>();
  /** All that the buffers have ever taken. */
  writtenBytes = 0;
  /** Scales a flush's commits down when the disk is short of space: each needs new pages for all it touches. */
  diskShare = 1;
  private capacityBytes: number;
  private activeBytes = 0;
  private frozenBytes = 0;
  private roomFreed: Deferred | undefined;

  constructor(
    readonly pacer: Pacer,
    private readonly memoryBytes = DEFAULT_BUFFER_BYTES,
  ) {
    this.capacityBytes = memoryBytes;
  }

  /** Holds less than memory allows. */
  limitTo(sizeBytes: number): void {
    this.capacityBytes = Math.min(this.memoryBytes, sizeBytes);
    this.flushExcess();
  }

  get isFull(): boolean {
    return this.activeBytes + this.frozenBytes >= this.capacityBytes;
  }

  readonly paceFlush: Pace = async () => {
    const hasTime = this.activeBytes + this.frozenBytes < GENTLE_BELOW * this.capacityBytes;
    if (!hasTime || !this.pacer.areRequestsComing) return this.diskShare;
    await this.pacer.giveWay();
    return Math.min(this.diskShare, GENTLE_SHARE);
  };

  /** Writers wait here while flushes catch up. */
  async room(): Promise<void> {
    while (this.isFull) {
      this.roomFreed ??= new Deferred();
      await this.roomFreed.promise;
    }
  }

  noteWriter(member: Flushable): void {
    this.writers.delete(member);
    this.writers.add(member);
    for (const oldest of this.writers) {
      if (this.writers.size <= WRITABLE_FILES) return;
      this.writers.delete(oldest);
      oldest.stopWriting();
    }
  }

  grew(sizeBytes: number): void {
    this.activeBytes += sizeBytes;
    this.writtenBytes += sizeBytes;
    this.flushExcess();
  }

  froze(sizeBytes: number): void {
    this.activeBytes -= sizeBytes;
    this.frozenBytes += sizeBytes;
  }

  freed(sizeBytes: number): void {
    this.frozenBytes -= sizeBytes;
    this.roomFreed?.resolve();
    this.roomFreed = undefined;
  }

  private flushExcess(): void {
    // A third fills, a third flushes, and a third absorbs a slow flush.
    while (this.activeBytes >= this.capacityBytes / 3) {
      [...this.members].reduce((a, b) => (b.activeBytes > a.activeBytes ? b : a)).freeze();
    }
  }
}
