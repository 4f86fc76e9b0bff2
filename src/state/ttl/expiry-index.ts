// Every entry is filed exactly once, with or without a TTL. One under its state's TTL is filed by timestamp
// and not by deadline, so that adding, changing or removing that TTL leaves the index right as it stands.
import { NO_BYTES } from '../../base/bytes.js';
import { type Key, type KeyRange, prefixEnd } from '../../storage/key-value.js';
import { indexKey, isOwnTtlLane, LANES, laneOf, partition, Table, timeKey } from '../encoding/keys.js';
import type { Stamp, StoredEntry } from '../encoding/records.js';
import type { Tally } from '../metadata.js';
import type { State } from '../schema/descriptor.js';
import type { Session } from '../session.js';
import { LAST_TIME_MS, saturatingSum } from './ttl.js';

/** Where the entry belongs now. It may be filed earlier than that, but never later. */
export function filingTimeOf({ timestampMs, ownTtlMs }: Stamp): number {
  return ownTtlMs === undefined ? timestampMs : saturatingSum(timestampMs, ownTtlMs);
}

export function filedKeyOf(dataKey: Key, entry: StoredEntry): Key {
  return indexKey(dataKey, laneOf(dataKey, entry.ownTtlMs !== undefined), entry.filedAtMs);
}

/** Files the entry, and gives the time used. */
export function file(session: Session, state: State, dataKey: Key, stamp: Stamp): number {
  session.kv.put(noteFiling(session.changeTally(state), dataKey, stamp), NO_BYTES);
  return filingTimeOf(stamp);
}

/** Gives the key that files the entry, and makes sure that cleanup will look that early. */
export function noteFiling({ earliestMs }: Tally, dataKey: Key, stamp: Stamp): Key {
  const lane = laneOf(dataKey, stamp.ownTtlMs !== undefined);
  const timeMs = filingTimeOf(stamp);
  if (timeMs < (earliestMs[lane] as number)) earliestMs[lane] = timeMs;
  return indexKey(dataKey, lane, timeMs);
}

export function unfile(session: Session, dataKey: Key, entry: StoredEntry): void {
  session.kv.delete(filedKeyOf(dataKey, entry));
}

/** Moving an entry on each renewal would halve write speed, so cleanup does that when it gets there. */
export function canStayFiled(previous: StoredEntry, stamp: Stamp): boolean {
  const isSameLane = (previous.ownTtlMs === undefined) === (stamp.ownTtlMs === undefined);
  return isSameLane && previous.filedAtMs <= filingTimeOf(stamp);
}

/** The latest filing time in a lane whose entries may have expired by `timeMs`. */
export function dueThroughMs(state: State, lane: number, timeMs: number): number {
  if (isOwnTtlLane(lane)) return timeMs;
  if (!state.ttl) return -Infinity;
  return timeMs === LAST_TIME_MS ? timeMs : timeMs - state.ttl.ttlMs;
}

export function mayBeDue(session: Session, state: State, lane: number, timeMs: number): boolean {
  const throughMs = dueThroughMs(state, lane, timeMs);
  return throughMs > -Infinity && (session.tally(state).earliestMs[lane] as number) <= throughMs;
}

/** Asked of every state at every tick, and at each poll, so it looks nothing up twice. */
export function mayHaveDue(session: Session, state: State, timeMs = session.clockOf(state)): boolean {
  const { earliestMs } = session.tally(state);
  for (let parity = 0; parity < 2; parity++) {
    const throughMs = dueThroughMs(state, parity, timeMs);
    if (throughMs === -Infinity) continue;
    for (let lane = parity; lane < LANES; lane += 2)
      if ((earliestMs[lane] as number) <= throughMs) return true;
  }
  return false;
}

/** The lane's keys, earliest first. */
export function laneRange(session: Session, state: State, lane: number): KeyRange {
  const prefix = partition(Table.index, state.id, lane);
  const earliestMs = session.tally(state).earliestMs[lane] as number;
  return { from: Number.isFinite(earliestMs) ? prefix + timeKey(earliestMs) : prefix, to: prefixEnd(prefix) };
}
