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
 * A file that is open for writing holds 2 MiB of memory, plus every page of its largest commit, until it is
 * closed. So only this many stores, those that wrote last, keep their files writable.
 */
const WRITABLE_FILES = 4;

/** An unhurried flush uses commits of this share of the full size, and pauses between them for requests. */
const GENTLE_SHARE = 1 / 4;
/** A flush is unhurried while the buffers hold less than this share of their capacity. */
const GENTLE_BELOW = 0.6;

/** The most that a data file grows for each byte flushed: a page may stay half empty. */
export const FLUSH_GROWTH = 2;

/** A store's engine, as the write buffer manager sees it. */
export interface Flushable {
  /** The size of the buffer that still takes writes. */
  readonly activeBytes: number;
  /** The free space inside the data file once the buffers are flushed. Negative if the file must grow. */
  readonly spareBytes: number;
  /** Freezes the active buffer, and starts to flush it. */
  freeze(): void;
  /** Reopens the data file read-only, once queued flushes have ended and no view pins it. */
  stopWriting(): void;
}

/** Bounds the write buffers of all stores together. */
export class WriteBufferManager {
  readonly flushPermits = new Semaphore(CONCURRENT_FLUSHES);
  readonly readBudget = new ReadBudget();
  readonly members = new Set<Flushable>();
  /** The stores that may keep their files writable, least recent writer first. */
  readonly writers = new Set<Flushable>();
  /** The total of all bytes ever added to the buffers. */
  writtenBytes = 0;
  /** Scales a flush's commits down when disk space is short, since a commit copies every page it touches. */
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

  /** Sets the buffers' capacity, up to the configured memory, and flushes any excess. */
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

  /** Resolves once the buffers have room. Writers wait here while flushes catch up. */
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
