// Timers and event delivery. timers.ts stores timers in time order, and watermarks.ts moves the watermark and
// the event clock. A poll returns queued expiries and closed windows (../ttl/expiry-queue.ts) and then due timers, each with a
// token. An event stays stored, and is delivered again, until its token is acknowledged.

import { PAGE } from '../../base/limits.js';
import { Slice } from '../../base/slices/slice.js';
import type { Key } from '../../storage/key-value.js';
import { POINT } from '../cell.js';
import { parseToken, tokenFor } from '../encoding/event-tokens.js';
import { addressOf, cellKeyOf, stateIdOf, subKeyOf, Table } from '../encoding/keys.js';
import { decodeExpiry, eventIdOf } from '../encoding/records.js';
import { decodeWindow } from '../encoding/window-records.js';
import { present } from '../operations/entries.js';
import type { Event, Result } from '../operations/operation.js';
import { eventBytes } from '../operations/result-size.js';
import { isCollection, makesEvents, type State } from '../schema/descriptor.js';
import type { Session } from '../session.js';
import { countQueuedExpiries, dequeueExpiry, queueRange } from '../ttl/expiry-queue.js';
import { sweep } from '../ttl/sweep.js';
import { closedWindow } from '../windows/window-reads.js';
import { dueTimers, firstDueTimer, removeTimer, TIME_DOMAINS } from './timers.js';
import { moveEventClock } from './watermarks.js';

/** The work that one poll may spend on finding expired entries. It matters when most were renewed. */
const SEARCH_WORK = 2 * PAGE.entries;

export function pollEvents(session: Session, limit: number): Result {
  moveEventClock(session);
  const maxEvents = Math.min(limit || Infinity, PAGE.entries);
  const isAllQueued = queueExpired(session, maxEvents + 1);
  const events: Event[] = [];
  let pageBytes = 0;
  for (const event of dueEvents(session, isAllQueued)) {
    pageBytes += eventBytes(event);
    if (events.length >= maxEvents || (events.length > 0 && pageBytes > PAGE.bytes)) {
      return { type: 'events', events, more: true };
    }
    session.spend(eventBytes(event));
    events.push(event);
  }
  return { type: 'events', events, more: !isAllQueued || holdsEventClock(session, events) };
}

export function ackEvents(session: Session, tokens: readonly Slice[]): void {
  for (const { id, key } of tokens.map(parseToken)) {
    // A stale token counts too: a handler that sets its own timer again makes its token stale.
    session.hasHandledEvents = true;
    const record = session.kv.get(key);
    session.spend(record?.length);
    if (!record || eventIdOf(record) !== id) continue;
    if (key.charCodeAt(0) === Table.timers) removeTimer(session, key);
    else dequeue(session, key, record);
  }
}

/** Returns false only if a poll would return nothing. Searches for expired entries as a poll does. */
export function findDueEvents(session: Session): boolean {
  return !queueExpired(session, 1) || hasDueEvents(session);
}

/** Whether a timer is due or an expiry is queued. */
export function hasDueEvents(session: Session): boolean {
  return countQueuedExpiries(session) > 0 || TIME_DOMAINS.some((domain) => firstDueTimer(session, domain));
}

/** Sweeps until `wanted` expiries are queued. Returns true if no expired entry is left unqueued. */
function queueExpired(session: Session, wanted: number): boolean {
  const maySearch = session.hasRoomForCleanup || countQueuedExpiries(session) === 0;
  const workLimit = session.work + (maySearch ? SEARCH_WORK : 0);
  for (const state of session.metadata.states.values()) {
    if (!makesEvents(state)) continue;
    if (
      !sweep(session, state, { cause: 'poll', workLimit, maxExpired: wanted - countQueuedExpiries(session) })
    )
      return false;
  }
  return true;
}

/**
 * Yields expiries, then timers. The event clock stops before the earliest event-time timer, so whatever
 * expired on that clock is earlier than any such timer.
 */
function* dueEvents(session: Session, isAllQueued: boolean): Generator<Event, void> {
  for (const state of session.metadata.states.values()) {
    if (session.statisticsOf(state).queuedExpiries === 0) continue;
    for (const [key, record] of session.kv.range(queueRange(state))) yield queuedEvent(state, key, record);
  }
  if (!isAllQueued) return;
  for (const domain of TIME_DOMAINS) yield* dueTimers(session, domain);
}

/**
 * Whether a due timer holds the event clock back. Acknowledging it lets the clock move on, and more entries
 * may then expire.
 */
function holdsEventClock(session: Session, events: readonly Event[]): boolean {
  const { watermarkMs, eventClockMs } = session.metadata.progress;
  return (
    eventClockMs !== watermarkMs &&
    events.length > 0 &&
    [...session.metadata.states.values()].some((state) => makesEvents(state) && state.timeDomain === 'event')
  );
}

export function queuedEvent(state: State, key: Key, record: Slice): Event {
  const { dataKey, timestampMs, expiresAtMs, payload } = decodeExpiry(record);
  const event = { token: tokenFor(key, record), ...addressOf(dataKey) };
  if (state.window)
    return { ...event, window: closedWindow(state, decodeWindow(state, timestampMs, Slice.of(payload))) };
  const sub = isCollection(state) ? subKeyOf(cellKeyOf(dataKey), dataKey) : POINT;
  // Read as of its deadline, so that a decayed sum does not depend on when the entry was found.
  const entry = {
    ...present(state, sub, { timestampMs, ownTtlMs: undefined }, Slice.of(payload), expiresAtMs),
    expiresAtMs,
  };
  return { ...event, expiry: { state: state.name, entry } };
}

function dequeue(session: Session, key: Key, record: Slice): void {
  const stateId = stateIdOf(key);
  // The queue of a dropped state is garbage already.
  const state = [...session.metadata.states.values()].find(({ id }) => id === stateId);
  if (state) dequeueExpiry(session, state, key, record);
}
