// The expiry index, which orders a state's entries by time. Every entry is indexed exactly once, with or
// without a TTL. An entry under its state's TTL is indexed by timestamp and not by deadline, so that adding,
// changing or removing that TTL needs no reindexing. An entry with its own TTL is indexed by deadline.
import { NO_BYTES } from '../../base/bytes.js';
import { type Key, type KeyRange, prefixEnd } from '../../storage/key-value.js';
import {
  BUCKETS,
  bucketOf,
  indexKey,
  isOwnTtlBucket,
  Table,
  tablePrefix,
  timeKey,
} from '../encoding/keys.js';
import type { Stamp, StoredEntry } from '../encoding/records.js';
import type { StateStatistics } from '../metadata.js';
import type { State } from '../schema/descriptor.js';
import type { Session } from '../session.js';
import { LAST_TIME_MS, saturatingSum } from './ttl.js';

/** Returns the time at which the entry belongs in the index. It may be indexed earlier, but never later. */
export function indexTimeOf({ timestampMs, ownTtlMs }: Stamp): number {
  return ownTtlMs === undefined ? timestampMs : saturatingSum(timestampMs, ownTtlMs);
}

export function indexKeyOf(dataKey: Key, entry: StoredEntry): Key {
  return indexKey(dataKey, bucketOf(dataKey, entry.ownTtlMs !== undefined), entry.indexedAtMs);
}

/** Indexes the entry, and returns its index time. */
export function addToIndex(session: Session, state: State, dataKey: Key, stamp: Stamp): number {
  session.kv.put(noteIndexed(session.changeStatistics(state), dataKey, stamp), NO_BYTES);
  return indexTimeOf(stamp);
}

/** Returns the entry's index key for the caller to write, and makes sure that cleanup will look that early. */
export function noteIndexed(statistics: StateStatistics, dataKey: Key, stamp: Stamp): Key {
  const bucket = bucketOf(dataKey, stamp.ownTtlMs !== undefined);
  const timeMs = indexTimeOf(stamp);
  noteEarliest(statistics, bucket, timeMs);
  return indexKey(dataKey, bucket, timeMs);
}

/** Cleanup starts each bucket at the earliest time noted for it. */
export function noteEarliest({ earliestMs }: StateStatistics, bucket: number, timeMs: number): void {
  if (timeMs < (earliestMs[bucket] as number)) earliestMs[bucket] = timeMs;
}

export function removeFromIndex(session: Session, dataKey: Key, entry: StoredEntry): void {
  session.kv.delete(indexKeyOf(dataKey, entry));
}

/**
 * Whether a rewritten entry can keep its index record. Reindexing on each renewal would halve write speed, so
 * cleanup reindexes the entry when it reaches the old record.
 */
export function canStayIndexed(previous: StoredEntry, stamp: Stamp): boolean {
  const isSameBucket = (previous.ownTtlMs === undefined) === (stamp.ownTtlMs === undefined);
  return isSameBucket && previous.indexedAtMs <= indexTimeOf(stamp);
}

/** Returns the latest index time in the bucket at which an entry may have expired by `timeMs`. */
export function dueThroughMs(state: State, bucket: number, timeMs: number): number {
  if (isOwnTtlBucket(bucket)) return timeMs;
  if (!state.ttl) return -Infinity;
  return timeMs === LAST_TIME_MS ? timeMs : timeMs - state.ttl.ttlMs;
}

export function mayBeDue(session: Session, state: State, bucket: number, timeMs: number): boolean {
  const throughMs = dueThroughMs(state, bucket, timeMs);
  return throughMs > -Infinity && (session.statisticsOf(state).earliestMs[bucket] as number) <= throughMs;
}

/**
 * Whether any bucket may hold an expired entry. It runs for every state at every tick and poll, so it avoids
 * the repeated look-ups of calling `mayBeDue` per bucket.
 */
export function mayHaveDue(session: Session, state: State, timeMs = session.clockOf(state)): boolean {
  const { earliestMs } = session.statisticsOf(state);
  for (let parity = 0; parity < 2; parity++) {
    const throughMs = dueThroughMs(state, parity, timeMs);
    if (throughMs === -Infinity) continue;
    for (let bucket = parity; bucket < BUCKETS; bucket += 2)
      if ((earliestMs[bucket] as number) <= throughMs) return true;
  }
  return false;
}

/** Returns the range of the bucket's index keys, earliest first. */
export function bucketRange(session: Session, state: State, bucket: number): KeyRange {
  const prefix = tablePrefix(Table.index, state.id, bucket);
  const earliestMs = session.statisticsOf(state).earliestMs[bucket] as number;
  return { from: Number.isFinite(earliestMs) ? prefix + timeKey(earliestMs) : prefix, to: prefixEnd(prefix) };
}
