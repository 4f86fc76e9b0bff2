// The expiry index, which orders a state's entries by time. Every entry that can expire is indexed exactly once.
// An entry under its state's TTL is indexed by timestamp and not by deadline, so that changing or removing that
// TTL needs no reindexing. An entry with its own TTL is indexed by deadline.
import { type HashedKey, type KeyRange, prefixEnd } from '../../storage/key-value.js';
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
import { makesEvents, type State } from '../schema/descriptor.js';
import type { Session } from '../session.js';
import { LAST_TIME_MS, saturatingSum } from './ttl.js';

/** Returns the time at which the entry belongs in the index. It may be indexed earlier, but never later. */
export function indexTimeOf({ timestampMs, ownTtlMs, renewedMs }: Stamp): number {
  return ownTtlMs === undefined ? (renewedMs ?? timestampMs) : saturatingSum(timestampMs, ownTtlMs);
}

/** Returns undefined if the entry is not indexed. */
export function indexKeyOf(
  dataKey: HashedKey,
  { ownTtlMs, indexedAtMs }: StoredEntry,
): HashedKey | undefined {
  return indexedAtMs === undefined
    ? undefined
    : indexKey(dataKey, bucketOf(dataKey, ownTtlMs !== undefined), indexedAtMs);
}

export function canExpire(state: State, stamp: Stamp): boolean {
  return stamp.ownTtlMs !== undefined || state.ttl !== undefined;
}

/** Indexes the entry, and returns its index time. */
export function addToIndex(session: Session, state: State, dataKey: HashedKey, stamp: Stamp): number {
  const bucket = bucketOf(dataKey, stamp.ownTtlMs !== undefined);
  const timeMs = indexTimeOf(stamp);
  session.kv.reserve(indexKey(dataKey, bucket, timeMs), 0, true);
  if (session.observer && makesEvents(state)) session.observer.entryIndexed(state, dataKey, bucket, timeMs);
  // Cleanup starts each bucket at the earliest time noted for it.
  if (timeMs < (session.statisticsOf(state).earliestMs[bucket] as number))
    session.changeStatistics(state).earliestMs[bucket] = timeMs;
  return timeMs;
}

export function removeFromIndex(session: Session, dataKey: HashedKey, entry: StoredEntry): void {
  const key = indexKeyOf(dataKey, entry);
  if (key) session.kv.delete(key);
}

/**
 * Whether a rewritten entry can keep its index record. Reindexing on each renewal would halve write speed, so
 * cleanup reindexes the entry when it reaches the old record.
 */
export function canStayIndexed(previous: StoredEntry, stamp: Stamp): boolean {
  const isSameBucket = (previous.ownTtlMs === undefined) === (stamp.ownTtlMs === undefined);
  return isSameBucket && (previous.indexedAtMs ?? Infinity) <= indexTimeOf(stamp);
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

/** Whether any bucket may hold an entry that has expired by `timeMs`. */
export function mayHaveDue(session: Session, state: State, timeMs = session.clockOf(state)): boolean {
  return timeMs > -Infinity && earliestDeadlineMs(session, state) <= timeMs;
}

/** Returns a time before which none of the state's entries expires. */
export function earliestDeadlineMs(session: Session, state: State): number {
  const { earliestMs } = session.statisticsOf(state);
  let [timestampMs, ownDeadlineMs] = [Infinity, Infinity];
  for (let bucket = 0; bucket < BUCKETS; bucket += 2) {
    timestampMs = Math.min(timestampMs, earliestMs[bucket] as number);
    ownDeadlineMs = Math.min(ownDeadlineMs, earliestMs[bucket + 1] as number);
  }
  const { ttl } = state;
  return ttl && timestampMs < Infinity
    ? Math.min(ownDeadlineMs, saturatingSum(timestampMs, ttl.ttlMs))
    : ownDeadlineMs;
}

/** Returns the range of the bucket's index keys, earliest first. */
export function bucketRange(session: Session, state: State, bucket: number): KeyRange {
  const prefix = tablePrefix(Table.index, state.id, bucket);
  const earliestMs = session.statisticsOf(state).earliestMs[bucket] as number;
  return { from: Number.isFinite(earliestMs) ? prefix + timeKey(earliestMs) : prefix, to: prefixEnd(prefix) };
}
