// Expiry and cleanup. This file decides when entries expire and what renews them, by the rules in
// `docs/state-and-ttl.md`. Writes list each entry in expiry-index.ts. sweep.ts follows that index to remove
// expired entries, whose events wait in expiry-queue.ts. garbage.ts reclaims dropped states and cleared
// collections, and descriptor-changes.ts applies a lower cap or a first TTL.

import type { Stamp } from '../encoding/records.js';
import type { Operation } from '../operations/operation.js';
import type { State } from '../schema/descriptor.js';
import type { Session } from '../session.js';

export const LAST_TIME_MS = Number.MAX_SAFE_INTEGER;

/**
 * - `live`: not expired
 * - `hidden`: expired only as of the operation's own event time; an earlier record may still need it
 * - `expired`: expired on the state's clock, and so for good
 */
export type Liveness = 'live' | 'hidden' | 'expired';

export function saturatingSum(timestampMs: number, ttlMs: number): number {
  return Math.min(timestampMs + ttlMs, LAST_TIME_MS);
}

/** Returns the time at which the entry expires, or Infinity if it never does. */
export function deadlineOf(state: State, { timestampMs, ownTtlMs }: Stamp): number {
  const ttlMs = ownTtlMs ?? state.ttl?.ttlMs;
  return ttlMs === undefined ? Infinity : saturatingSum(timestampMs, ttlMs);
}

export function livenessOf(session: Session, state: State, stamp: Stamp, eventTimeMs?: number): Liveness {
  const deadlineMs = deadlineOf(state, stamp);
  if (deadlineMs <= session.clockOf(state)) {
    if (state.timeDomain === 'processing') session.reliesOnClock = true;
    return 'expired';
  }
  return state.timeDomain === 'event' && deadlineMs <= (eventTimeMs ?? -Infinity) ? 'hidden' : 'live';
}

/** Whether a get, range, count or scan sees the entry. */
export function isVisible(state: State, liveness: Liveness): boolean {
  return liveness === 'live' || (liveness === 'expired' && state.ttl?.visibility === 'return-expired');
}

/**
 * Returns the operation's event time if it has one and the state uses event time, or else the state's clock.
 */
export function timeOfOperation(session: Session, state: State, eventTimeMs: number | undefined): number {
  return state.timeDomain === 'event' && eventTimeMs !== undefined ? eventTimeMs : session.clockOf(state);
}

/** Returns the stamp of an entry that the operation creates, or renews regardless of the update type. */
export function freshStamp(session: Session, state: State, operation: Operation, renewed?: Stamp): Stamp {
  const timeMs = timeOfOperation(session, state, operation.eventTimeMs);
  return { timestampMs: renewedTimestamp(state, timeMs, renewed), ownTtlMs: operation.ttlMs };
}

/** Returns the stamp of a live entry after a put or an add. */
export function stampAfterWrite(session: Session, state: State, operation: Operation, live: Stamp): Stamp {
  return state.ttl?.updateType === 'on-create' ? live : freshStamp(session, state, operation, live);
}

/** Returns the stamp of a live entry after a get or a range: `live` itself, unless the read renews it. */
export function stampAfterRead(session: Session, state: State, operation: Operation, live: Stamp): Stamp {
  if (state.ttl?.updateType !== 'on-read-and-write') return live;
  const timestampMs = renewedTimestamp(state, timeOfOperation(session, state, operation.eventTimeMs), live);
  return timestampMs === live.timestampMs ? live : { timestampMs, ownTtlMs: live.ownTtlMs };
}

/** Whether an entry with this stamp would be expired from the start. */
export function isLate(session: Session, state: State, stamp: Stamp): boolean {
  return state.timeDomain === 'event' && deadlineOf(state, stamp) <= session.clockOf(state);
}

/**
 * In event time, a renewal never moves a timestamp back. In processing time it may, so that entries stamped
 * during a clock's wrong jump ahead do not linger.
 */
function renewedTimestamp(state: State, timeMs: number, previous: Stamp | undefined): number {
  return previous && state.timeDomain === 'event' ? Math.max(previous.timestampMs, timeMs) : timeMs;
}
