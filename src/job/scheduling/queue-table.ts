import type { HashedKey } from '../../storage/key-value.js';
import type { KeyQueue } from './key-queue.js';

const FIRST_BUCKETS = 64;

/**
 * The queues, by their keys. Most live for one record, and a Map would need each key as a string and keep rehashing.
 * The queues of one bucket are linked by `nextInBucket`.
 */
export class QueueTable {
  private buckets = emptyBuckets(FIRST_BUCKETS);
  private size = 0;

  get({ hash, bytes }: HashedKey): KeyQueue | undefined {
    let queue = this.buckets[this.bucketOf(hash)];
    while (queue && !(queue.key.hash === hash && queue.key.bytes.equals(bytes))) queue = queue.nextInBucket;
    return queue;
  }

  /** The table must have no queue of that key. */
  add(queue: KeyQueue): void {
    if (2 * ++this.size > this.buckets.length) {
      const all = this.all();
      this.buckets = emptyBuckets(2 * this.buckets.length);
      for (const each of all) this.link(each);
    }
    this.link(queue);
  }

  /** Does nothing if the table lacks the queue. */
  delete(queue: KeyQueue): void {
    const bucket = this.bucketOf(queue.key.hash);
    let previous: KeyQueue | undefined;
    for (let each = this.buckets[bucket]; each !== queue; each = each.nextInBucket) {
      if (!each) return;
      previous = each;
    }
    if (previous) previous.nextInBucket = queue.nextInBucket;
    else this.buckets[bucket] = queue.nextInBucket;
    queue.nextInBucket = undefined;
    this.size--;
  }

  all(): KeyQueue[] {
    const queues: KeyQueue[] = [];
    for (const first of this.buckets)
      for (let queue = first; queue; queue = queue.nextInBucket) queues.push(queue);
    return queues;
  }

  private link(queue: KeyQueue): void {
    const bucket = this.bucketOf(queue.key.hash);
    queue.nextInBucket = this.buckets[bucket];
    this.buckets[bucket] = queue;
  }

  /** A hash's lowest bit is always set. */
  private bucketOf(hash: number): number {
    return (hash >> 1) & (this.buckets.length - 1);
  }
}

function emptyBuckets(count: number): (KeyQueue | undefined)[] {
  return new Array<KeyQueue | undefined>(count).fill(undefined);
}
