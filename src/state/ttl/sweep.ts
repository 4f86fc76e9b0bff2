import type { Key } from '../../storage/key-value.js';
import { Cell, POINT } from '../cell.js';
import { cellKeyOf, dataKeyOf, LANES, subKeyOf, timeOf } from '../encoding/keys.js';
import type { StoredEntry } from '../encoding/records.js';
import type { CleanupCause } from '../metadata.js';
import { isCollection, type State } from '../schema/descriptor.js';
import type { Session } from '../session.js';
import { dueThroughMs, laneRange, mayBeDue, mayHaveDue } from './expiry-index.js';
import { deadlineOf } from './ttl.js';

/** How far into each lane the lag looks for an entry that is expired, and not merely filed early. */
const LAG_SAMPLE_ENTRIES = 8;

export interface SweepBounds {
  /** Stop once the session's work reaches this. */
  readonly workLimit: number;
  /** Stop after removing this many. */
  readonly maxExpired?: number;
  /** Leave what expired later than this. */
  readonly throughMs?: number;
  /** By default `sweep`. */
  readonly cause?: CleanupCause;
}

/** Removes the state's expired entries, shard by shard. Says whether none is left. */
export function sweep(session: Session, state: State, bounds: SweepBounds): boolean {
  const { workLimit, maxExpired = Infinity, throughMs = Infinity, cause = 'sweep' } = bounds;
  const timeMs = Math.min(session.clockOf(state), throughMs);
  if (!mayHaveDue(session, state, timeMs)) return true;
  const lastCleanedUp = session.tally(state).cleanedUp + maxExpired;
  const allowance = (): number =>
    Math.min(workLimit - session.work, lastCleanedUp - session.tally(state).cleanedUp);

  const firstLane = session.tally(state).nextLane;
  for (let step = 0; step < LANES; step++) {
    const lane = (firstLane + step) % LANES;
    while (mayBeDue(session, state, lane, timeMs)) {
      if (allowance() <= 0) {
        session.changeTally(state).nextLane = lane;
        return false;
      }
      sweepLane(session, state, lane, timeMs, allowance, cause);
    }
  }
  return true;
}

/** How long the oldest expired entry has waited, on the state's clock. */
export function cleanupLagMs(session: Session, state: State): number {
  const timeMs = session.clockOf(state);
  let lagMs = 0;
  for (let lane = 0; lane < LANES; lane++) {
    // Only what expired before the oldest so far can change the answer, which spares most lanes.
    const earlierMs = timeMs - lagMs - 1;
    if (!mayBeDue(session, state, lane, earlierMs)) continue;
    for (const filed of dueKeys(session, state, lane, earlierMs, LAG_SAMPLE_ENTRIES).due) {
      const { entry } = follow(session, state, filed);
      if (entry) lagMs = Math.max(lagMs, timeMs - deadlineOf(state, entry));
    }
  }
  return lagMs;
}

function sweepLane(
  session: Session,
  state: State,
  lane: number,
  timeMs: number,
  allowance: () => number,
  cause: CleanupCause,
): void {
  const { due, nextMs } = dueKeys(session, state, lane, timeMs, allowance());
  const { earliestMs } = session.changeTally(state);
  earliestMs[lane] = nextMs;
  const bytesBefore = session.kv.sizeBytes - session.cleanupBytes;
  for (const filed of due) {
    if (allowance() <= 0) {
      earliestMs[lane] = timeOf(filed);
      break;
    }
    const { cell, sub, entry } = follow(session, state, filed);
    if (!entry) {
      // Its collection was cleared, and reclaiming that has not come this far.
      session.kv.delete(filed);
      session.kv.delete(dataKeyOf(filed));
    } else if (deadlineOf(state, entry) <= timeMs) cell.expire(sub, entry, cause);
    else cell.refile(sub, entry);
  }
  session.spend();
  session.cleanupBytes = session.kv.sizeBytes - bytesBefore;
}

function dueKeys(
  session: Session,
  state: State,
  lane: number,
  timeMs: number,
  maxKeys: number,
): { due: Key[]; nextMs: number } {
  const throughMs = dueThroughMs(state, lane, timeMs);
  const due: Key[] = [];
  for (const [filed] of session.kv.range(laneRange(session, state, lane))) {
    const filedAtMs = timeOf(filed);
    if (filedAtMs > throughMs || due.length >= maxKeys) return { due, nextMs: filedAtMs };
    due.push(filed);
  }
  return { due, nextMs: Infinity };
}

/** From a key of the index to its entry. */
function follow(session: Session, state: State, filed: Key): { cell: Cell; sub: Key; entry?: StoredEntry } {
  const dataKey = dataKeyOf(filed);
  const inCollection = isCollection(state);
  const cell = new Cell(session, state, inCollection ? cellKeyOf(dataKey) : dataKey);
  const sub = inCollection ? subKeyOf(cell.key, dataKey) : POINT;
  if (cell.dataKey(sub) === dataKey) return { cell, sub, entry: cell.load(sub) };
  session.spend();
  return { cell, sub };
}
