import type { Slice } from '../../base/slices/slice.js';
import type { Key } from '../../storage/key-value.js';
import { Cell, POINT } from '../cell.js';
import { BUCKETS, cellKeyOf, dataKeyOf, subKeyOf, timeOf } from '../encoding/keys.js';
import type { StoredEntry } from '../encoding/records.js';
import type { CleanupCause } from '../metadata.js';
import { isCollection, type State } from '../schema/descriptor.js';
import type { Session } from '../session.js';
import { closeNext, queueWindow } from '../windows/closing.js';
import { bucketRange, dueThroughMs, mayBeDue, mayHaveDue } from './expiry-index.js';
import { deadlineOf } from './ttl.js';

/**
 * How many records of each bucket `cleanupLagMs` samples to find an entry that is expired, and not merely
 * indexed early.
 */
const LAG_SAMPLE_ENTRIES = 8;

export interface SweepBounds {
  /** Stop once the session's work reaches this. */
  readonly workLimit: number;
  /** Stop after removing this many entries. */
  readonly maxExpired?: number;
  /** Keep entries that expired later than this time. */
  readonly throughMs?: number;
  /** The cause under which removals are counted. Defaults to `sweep`. */
  readonly cause?: CleanupCause;
}

/** Removes the state's expired entries, bucket by bucket. Returns true if none is left. */
export function sweep(session: Session, state: State, bounds: SweepBounds): boolean {
  const { workLimit, maxExpired = Infinity, throughMs = Infinity, cause = 'sweep' } = bounds;
  const timeMs = Math.min(session.clockOf(state), throughMs);
  if (!mayHaveDue(session, state, timeMs)) return true;
  const lastCleanedUp = session.statisticsOf(state).cleanedUp + maxExpired;
  const allowance = (): number =>
    Math.min(workLimit - session.work, lastCleanedUp - session.statisticsOf(state).cleanedUp);

  const firstBucket = session.statisticsOf(state).nextBucket;
  for (let step = 0; step < BUCKETS; step++) {
    const bucket = (firstBucket + step) % BUCKETS;
    while (mayBeDue(session, state, bucket, timeMs)) {
      if (allowance() <= 0) {
        session.changeStatistics(state).nextBucket = bucket;
        return false;
      }
      sweepBucket(session, state, bucket, timeMs, allowance, cause);
    }
  }
  return true;
}

/** Acts on an entry whose deadline has come. In a state with windows, that is the head of a cell. */
export function expire(cell: Cell, sub: Slice, entry: StoredEntry, cause: CleanupCause): void {
  if (cell.state.window) queueWindow(cell, closeNext(cell, cause));
  else cell.expire(sub, entry, cause);
}

/** Estimates how long the oldest expired entry has waited for cleanup, on the state's clock. */
export function cleanupLagMs(session: Session, state: State): number {
  const timeMs = session.clockOf(state);
  let lagMs = 0;
  for (let bucket = 0; bucket < BUCKETS; bucket++) {
    // Only what expired before the oldest so far can change the answer, which spares most buckets.
    const earlierMs = timeMs - lagMs - 1;
    if (!mayBeDue(session, state, bucket, earlierMs)) continue;
    for (const indexKey of dueKeys(session, state, bucket, earlierMs, LAG_SAMPLE_ENTRIES).due) {
      const { entry } = follow(session, state, indexKey);
      if (entry) lagMs = Math.max(lagMs, timeMs - deadlineOf(state, entry));
    }
  }
  return lagMs;
}

function sweepBucket(
  session: Session,
  state: State,
  bucket: number,
  timeMs: number,
  allowance: () => number,
  cause: CleanupCause,
): void {
  const { due, nextMs } = dueKeys(session, state, bucket, timeMs, allowance());
  const { earliestMs } = session.changeStatistics(state);
  earliestMs[bucket] = nextMs;
  const bytesBefore = session.kv.sizeBytes - session.cleanupBytes;
  for (const indexKey of due) {
    if (allowance() <= 0) {
      // A window that was closed may have indexed its cell anew, and earlier than this.
      earliestMs[bucket] = Math.min(earliestMs[bucket] as number, timeOf(indexKey));
      break;
    }
    const { cell, sub, entry } = follow(session, state, indexKey);
    if (!entry) {
      // The entry's collection was cleared, and `reclaim` has not reached this element yet.
      session.kv.delete(indexKey);
      session.kv.delete(dataKeyOf(indexKey));
    } else if (deadlineOf(state, entry) <= timeMs) expire(cell, sub, entry, cause);
    else cell.reindex(sub, entry);
  }
  session.spend();
  session.cleanupBytes = session.kv.sizeBytes - bytesBefore;
}

function dueKeys(
  session: Session,
  state: State,
  bucket: number,
  timeMs: number,
  maxKeys: number,
): { due: Key[]; nextMs: number } {
  const throughMs = dueThroughMs(state, bucket, timeMs);
  const due: Key[] = [];
  for (const [indexKey] of session.kv.range(bucketRange(session, state, bucket))) {
    const indexedAtMs = timeOf(indexKey);
    if (indexedAtMs > throughMs || due.length >= maxKeys) return { due, nextMs: indexedAtMs };
    due.push(indexKey);
  }
  return { due, nextMs: Infinity };
}

/** Follows an index key to its entry. `entry` is undefined for an element of a cleared collection. */
function follow(
  session: Session,
  state: State,
  indexKey: Key,
): { cell: Cell; sub: Slice; entry?: StoredEntry } {
  const dataKey = dataKeyOf(indexKey);
  const inCollection = isCollection(state);
  const cell = new Cell(session, state, inCollection ? cellKeyOf(dataKey.text) : dataKey);
  const sub = inCollection ? subKeyOf(cell.key.text, dataKey.text) : POINT;
  if (cell.dataKey(sub).bytes.equals(dataKey.bytes)) return { cell, sub, entry: cell.load(sub) };
  session.spend();
  return { cell, sub };
}
