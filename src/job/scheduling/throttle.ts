import { LIMITS } from '../../base/limits.js';
import type { KeyQueue } from './key-queue.js';

/** A transaction of this size commits. The rest of the limit is room for the calls under way. */
export const COMMIT_BYTES = LIMITS.transactionBytes / 4;

const FIRST_WINDOW = 64;
/** A call that waits longer than this for its turn in the client narrows the window. */
const MAX_WAIT_MS = 250;
export const FIRST_DEPTH = 8;
/** A key's queue holds about this much of its handlers' time. */
const QUEUE_MS = 100;
const MAX_GROWTH = 8;

/**
 * Bounds the work in hand. A commit waits for all of it, so it must be little for slow handlers, and may be much for
 * quick ones. Both bounds start low and follow what the handlers are seen to take.
 */
export class Throttle {
  private byTime = FIRST_WINDOW;
  private bySize = Infinity;

  /** How many records, and how many keys, may be in hand. */
  window(concurrency: number): number {
    return Math.min(this.byTime, this.bySize, concurrency);
  }

  /** Learns from a chain that has ended. */
  noteChain(queue: KeyQueue, nowMs: number, concurrency: number): void {
    const { endedCalls, handlerMs, sentAtMs, depth } = queue;
    const change = nowMs - sentAtMs - handlerMs > MAX_WAIT_MS ? -endedCalls : endedCalls;
    this.byTime = Math.max(1, Math.min(this.byTime + change, concurrency));
    queue.depth = Math.max(
      1,
      Math.min(Math.floor((QUEUE_MS * endedCalls) / handlerMs), MAX_GROWTH * depth, concurrency),
    );
  }

  /** Learns from a transaction, committed or not, how much a call writes. */
  noteSize(sizeBytes: number, calls: number): void {
    if (calls > 0) this.bySize = Math.max(1, Math.floor((COMMIT_BYTES * calls) / sizeBytes));
  }
}
