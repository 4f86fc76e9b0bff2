// Expiry and cleanup. This file decides when entries expire and what renews them, by the rules in
// `docs/guides/state-and-ttl.md`. Writes list each entry in expiry-index.ts. sweep.ts follows that index to remove
// expired entries, whose events wait in expiry-queue.ts. garbage.ts reclaims dropped states and cleared
// collections, descriptor-changes.ts applies a lower cap or a first TTL, and whole-collections.ts ends a list or
// map that expires whole.

import type { Cell } from '../cell.js';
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
export function deadlineOf(state: State, { timestampMs, ownTtlMs, renewedMs }: Stamp): number {
  const ttlMs = ownTtlMs ?? state.ttl?.ttlMs;
  return ttlMs === undefined ? Infinity : saturatingSum(renewedMs ?? timestampMs, ttlMs);
}

/** For a record that the expiry index must bring up at this time, whatever its state's TTL. */
export function stampExpiringAt(deadlineMs: number): Stamp {
  return { timestampMs: deadlineMs - 1, ownTtlMs: 1 };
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
export function freshStamp({ session, state, header }: Cell, operation: Operation, renewed?: Stamp): Stamp {
  const timeMs = timeOfOperation(session, state, operation.eventTimeMs);
  const timestampMs = renewedTimestamp(state, timeMs, renewed);
  if (!state.expiresWhole) return { timestampMs, ownTtlMs: operation.ttlMs };
  const { renewedMs = timeMs } = header ?? {};
  const isFixed = state.ttl?.updateType === 'on-create';
  return { timestampMs, ownTtlMs: undefined, renewedMs: isFixed ? renewedMs : Math.max(renewedMs, timeMs) };
}

/** Returns the stamp of a live entry after a put or an add. */
export function stampAfterWrite(cell: Cell, operation: Operation, live: Stamp): Stamp {
  const { ttl, expiresWhole } = cell.state;
  return ttl?.updateType === 'on-create' && !expiresWhole ? live : freshStamp(cell, operation, live);
}

/** Returns the stamp of a live entry after a get or a range: `live` itself, unless the read renews it. */
export function stampAfterRead(cell: Cell, operation: Operation, live: Stamp): Stamp {
  return cell.state.ttl?.updateType === 'on-read-and-write' ? renewedStamp(cell, operation, live) : live;
}

/** Returns the stamp of a live entry that is renewed and not written: `live` itself, if that changes nothing. */
export function renewedStamp({ session, state }: Cell, operation: Operation, live: Stamp): Stamp {
  const timeMs = timeOfOperation(session, state, operation.eventTimeMs);
  const { ttlMs: ownTtlMs = live.ownTtlMs } = operation;
  if (live.renewedMs !== undefined)
    return timeMs > live.renewedMs ? { timestampMs: live.timestampMs, ownTtlMs, renewedMs: timeMs } : live;
  const timestampMs = renewedTimestamp(state, timeMs, live);
  return timestampMs === live.timestampMs && ownTtlMs === live.ownTtlMs ? live : { timestampMs, ownTtlMs };
}

/** Whether an entry with this stamp would be expired from the start. */
export function isLate({ session, state }: Cell, stamp: Stamp): boolean {
  return state.timeDomain === 'event' && deadlineOf(state, stamp) <= session.clockOf(state);
}

/** Whether the operation's entries would be expired from the start, if the cell were empty. */
export function isLateAnew(cell: Cell, { eventTimeMs, ttlMs }: Operation): boolean {
  return isLate(cell, {
    timestampMs: timeOfOperation(cell.session, cell.state, eventTimeMs),
    ownTtlMs: ttlMs,
  });
}

/**
 * In event time, a renewal never moves a timestamp back. In processing time it may, so that entries stamped
 * during a clock's wrong jump ahead do not linger.
 */
function renewedTimestamp(state: State, timeMs: number, previous: Stamp | undefined): number {
  return previous && state.timeDomain === 'event' ? Math.max(previous.timestampMs, timeMs) : timeMs;
}
