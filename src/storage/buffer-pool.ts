import { Deferred } from '../base/deferred.js';
import { MIB } from '../base/limits.js';
import { Turns } from '../base/turns.js';

export const DEFAULT_BUFFER_BYTES = 192 * MIB;

/** More at once would delay the journals' fsyncs, and take the threads that run them. */
const CONCURRENT_FLUSHES = 2;

export interface Flushable {
  /** The size of the buffer that still takes writes. */
  readonly activeBytes: number;
  /** Freezes that buffer and starts to flush it. */
  freeze(): void;
}

/** Bounds the write buffers of all stores together. */
export class BufferPool {
  readonly flushTurns = new Turns(CONCURRENT_FLUSHES);
  readonly members = new Set<Flushable>();
  private activeBytes = 0;
  private frozenBytes = 0;
  private roomFreed: Deferred | undefined;

  constructor(private readonly capacityBytes = DEFAULT_BUFFER_BYTES) {}

  get isFull(): boolean {
    return this.activeBytes + this.frozenBytes >= this.capacityBytes;
  }

  /** Writers wait here while flushes catch up. */
  async room(): Promise<void> {
    while (this.isFull) {
      this.roomFreed ??= new Deferred();
      await this.roomFreed.promise;
    }
  }

  grew(sizeBytes: number): void {
    this.activeBytes += sizeBytes;
    // A third fills, a third flushes, and a third absorbs a slow flush.
    if (this.activeBytes < this.capacityBytes / 3) return;
    [...this.members].reduce((a, b) => (b.activeBytes > a.activeBytes ? b : a)).freeze();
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
}
