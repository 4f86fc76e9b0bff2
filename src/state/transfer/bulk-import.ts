import { ByteWriter } from '../../base/bytes.js';
import type { SortedRun } from '../../storage/key-value.js';
import { TABLE_PREFIX_BYTES } from '../../storage/key-value.js';
import { newKeyBuffer, writeCellKey, writeIndexKey } from '../encoding/keys.js';
import { entryRecordBytes, writeEntry } from '../encoding/records.js';
import { countEntries } from '../metadata.js';
import type { State } from '../schema/descriptor.js';
import type { Session } from '../session.js';
import { indexTimeOf, noteEarliest } from '../ttl/expiry-index.js';
import type { EntryRecord } from './logical-records.js';

/** A bucket is sorted in memory, so its size is bounded. The bound allows a state of 16 million entries. */
const MAX_BUCKET_ENTRIES = 1 << 18;
/** Leaves room for what the index adds to a key. */
const MAX_KEY_BYTES = 380;

/** The index records of one bucket of the shard that is being read. */
class Bucket {
  readonly timesMs: number[] = [];
  /** Data keys without their table prefix, one after another. */
  readonly rests = new ByteWriter();
  readonly ends: number[] = [];
}

/**
 * Writes point entries, which belong to no collection, and their index records straight into a new tree, for
 * as long as the entries come in key order.
 */
export class BulkImport {
  private readonly key = newKeyBuffer();
  private stateId = 0;
  private shard = 0;
  private buckets = [new Bucket(), new Bucket()] as const;

  /** All keys of `index` must sort after those of `data`. */
  constructor(
    private readonly data: SortedRun,
    private readonly index: SortedRun,
  ) {}

  /**
   * Returns false if the entry is out of order or exceeds a limit. The caller must then import it otherwise.
   */
  add(session: Session, state: State, record: EntryRecord): boolean {
    const keyBytes = writeCellKey(this.key, state.id, record);
    const shard = this.key[TABLE_PREFIX_BYTES - 1] as number;
    const side = record.ownTtlMs === undefined ? 0 : 1;
    const isSameShard = state.id === this.stateId && shard === this.shard;
    if (keyBytes > MAX_KEY_BYTES || (isSameShard && this.buckets[side].ends.length >= MAX_BUCKET_ENTRIES))
      return false;
    const valueAt = this.data.add(this.key, keyBytes, entryRecordBytes(record, record.payload));
    if (valueAt < 0) return false;
    const indexedAtMs = indexTimeOf(record);
    writeEntry(this.data.target, valueAt, record, indexedAtMs, record.payload);

    const buckets = isSameShard ? this.buckets : ([new Bucket(), new Bucket()] as const);
    const bucket = buckets[side];
    bucket.timesMs.push(indexedAtMs);
    bucket.ends.push(bucket.rests.range(this.key, TABLE_PREFIX_BYTES, keyBytes).length);
    if (!isSameShard) {
      this.finish();
      [this.stateId, this.shard, this.buckets] = [state.id, shard, buckets];
    }

    const statistics = session.changeStatistics(state);
    countEntries(statistics, shard, 1, keyBytes + record.payload.length);
    noteEarliest(statistics, 2 * shard + side, indexedAtMs);
    return true;
  }

  /** Writes the index records of the current shard. */
  finish(): void {
    for (const [side, { timesMs, rests, ends }] of this.buckets.entries()) {
      const bytes = rests.finish();
      const rest = { bytes, start: 0, end: 0 };
      for (const at of inTimeOrder(timesMs)) {
        rest.start = at === 0 ? 0 : (ends[at - 1] as number);
        rest.end = ends[at] as number;
        const keyBytes = writeIndexKey(
          this.key,
          this.stateId,
          2 * this.shard + side,
          timesMs[at] as number,
          rest,
        );
        if (this.index.add(this.key, keyBytes, 0) < 0) throw new Error('the index is out of order');
      }
    }
  }
}

/**
 * Returns the array's positions sorted by time. Equal times keep their order, which is key order. This is
 * quicker than a sort with a comparator.
 */
function inTimeOrder(timesMs: readonly number[]): Uint32Array {
  const sorted = new Float64Array(timesMs).sort();
  const taken = new Uint32Array(sorted.length);
  const order = new Uint32Array(sorted.length);
  for (let at = 0; at < sorted.length; at++) {
    const timeMs = timesMs[at] as number;
    let first = 0;
    for (let span = sorted.length; span > 1; span -= span >>> 1) {
      first += (span >>> 1) * Number((sorted[first + (span >>> 1) - 1] as number) < timeMs);
    }
    const earlier = taken[first] as number;
    taken[first] = earlier + 1;
    order[first + earlier] = at;
  }
  return order;
}
