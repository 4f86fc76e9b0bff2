import { LIMITS } from '../../base/limits.js';
import type { HashedKey } from '../../storage/key-value.js';
import type { KeyQueue } from './key-queue.js';

/** A transaction of this size commits. The rest of the limit is room for the calls under way. */
export const COMMIT_BYTES = LIMITS.transactionBytes / 4;

const FIRST_WINDOW = 64;
/** A call that waits longer than this for its turn in the client narrows the window. */
const MAX_WAIT_MS = 250;
const FIRST_DEPTH = 8;
/** A key's queue holds about this much of its handlers' time. */
const QUEUE_MS = 100;
const MAX_GROWTH = 8;
/** A key that has not been seen may be slower than all others, so it gets no deeper a queue than this. */
const MAX_USUAL_DEPTH = 32;
const KNOWN_KEYS = 4096;
const FIRST_OUTPUT_BYTES = 4096;

/**
 * Bounds the work in hand. A commit waits for all of it, so it must be little for slow handlers, and may be much for
 * quick ones. Both bounds start low and follow what the handlers are seen to take.
 */
export class Throttle {
  private byTime = FIRST_WINDOW;
  private bySize = Infinity;
  /** The mean size of an output in the outbox. */
  private outputBytes = FIRST_OUTPUT_BYTES;
  private usualDepth = FIRST_DEPTH;
  /** The depths of slow or hot keys, by hash. A key's queue goes whenever it is empty, and its depth must outlast that. */
  private readonly depths = new Map<number, number>();

  depthFor({ hash }: HashedKey): number {
    return (this.depths.size > 0 && this.depths.get(hash)) || this.usualDepth;
  }

  /** How many records, and how many keys, may be in hand. */
  window(concurrency: number): number {
    return Math.min(this.byTime, this.bySize, concurrency);
  }

  /** Learns from a chain that has ended. */
  noteChain(queue: KeyQueue, nowMs: number, concurrency: number): void {
    const { endedCalls, handlerUs, sentAtMs, depth } = queue;
    const handlerMs = handlerUs / 1000;
    const change = nowMs - sentAtMs - handlerMs > MAX_WAIT_MS ? -endedCalls : endedCalls;
    this.byTime = Math.max(1, Math.min(this.byTime + change, concurrency));
    const fitting = Math.max(1, Math.floor(Math.min((QUEUE_MS * endedCalls) / handlerMs, concurrency)));
    queue.depth = Math.min(fitting, MAX_GROWTH * depth);
    this.usualDepth = Math.min(fitting, this.usualDepth + 1, MAX_USUAL_DEPTH);
    if (this.depths.size >= KNOWN_KEYS) this.depths.clear();
    if (fitting < FIRST_DEPTH || endedCalls >= FIRST_DEPTH) this.depths.set(queue.key.hash, queue.depth);
    else if (depth < FIRST_DEPTH) this.depths.delete(queue.key.hash);
  }

  /** How many outputs a transaction may give to the outbox. */
  get outboxOutputs(): number {
    return COMMIT_BYTES / this.outputBytes;
  }

  noteOutputs(sizeBytes: number, outputs: number): void {
    if (sizeBytes > 0) this.outputBytes = sizeBytes / Math.max(outputs, 1);
  }

  /** Learns from a transaction, committed or not, how much a call writes. */
  noteSize(sizeBytes: number, calls: number): void {
    if (calls > 0) this.bySize = Math.max(1, Math.floor((COMMIT_BYTES * calls) / sizeBytes));
  }
}
