import { type AnyKey, type Key, type KeyRange, prefixEnd } from '../../storage/key-value.js';
import { newEventId, tokenFor } from '../encoding/event-tokens.js';
import {
  type AnyAddress,
  domainOf,
  timeKey,
  timeOf,
  timerAddressOf,
  timerByKey,
  timerByKeyOf,
  timerKey,
  timerPrefix,
} from '../encoding/keys.js';
import { putTimer } from '../encoding/records.js';
import type { Address, Event, Operation, Timer } from '../operations/operation.js';
import type { TimeDomain } from '../schema/descriptor.js';
import type { Session } from '../session.js';

type TimerAddress = AnyAddress & Pick<Operation, 'timerKey'>;

export const TIME_DOMAINS: readonly TimeDomain[] = ['event', 'processing'];

/** A caller who knows that no earlier transaction has this timer can spare the search for it. */
export function setTimer(session: Session, address: TimerAddress, timer: Timer, mayBeCommitted = true): void {
  const key = address.timerKey ?? timerKey(address, timer);
  const isNew = !((mayBeCommitted || session.kv.hasWritten(key)) && session.kv.find(key));
  if (isNew) {
    session.changeCounters().timers++;
    session.kv.reserve(timerByKey(address, timer), 0, true);
  }
  putTimer(session.kv, key, newEventId(), isNew);
}

/** Returns whether there was such a timer. */
export function deleteTimer(session: Session, address: TimerAddress, timer: Timer): boolean {
  const key = address.timerKey ?? timerKey(address, timer);
  const exists = session.kv.find(key) !== undefined;
  if (exists) removeRecords(session, key, timerByKey(address, timer));
  return exists;
}

export function removeTimer(session: Session, key: Key): void {
  removeRecords(session, key, timerByKeyOf(key));
}

function removeRecords(session: Session, key: AnyKey, byKey: AnyKey): void {
  session.kv.delete(key);
  session.kv.delete(byKey);
  session.changeCounters().timers--;
  session.hasHandledEvents = true;
}

/** Decodes a timer from its storage key. */
export function timerAt(key: Key): Address & Timer {
  return { ...timerAddressOf(key), timeDomain: domainOf(key), timeMs: timeOf(key) };
}

/** Returns the storage keys of the domain's due timers, or undefined if none can be due. */
export function dueRange(session: Session, timeDomain: TimeDomain): KeyRange | undefined {
  const throughMs = timeDomain === 'event' ? session.metadata.progress.watermarkMs : session.nowMs;
  if (throughMs === undefined || session.metadata.counters.timers === 0) return undefined;
  const prefix = timerPrefix(timeDomain);
  return { from: prefix, to: prefixEnd(prefix + timeKey(throughMs)) };
}

/** Yields the domain's due timers in time order. Finish or close it before a write or `await`. */
export function* dueTimers(
  session: Session,
  timeDomain: TimeDomain,
): Generator<Event & { timer: Timer }, void> {
  const due = dueRange(session, timeDomain);
  if (!due) return;
  for (const [key, record] of session.kv.range(due)) {
    if (timeDomain === 'processing') session.reliesOnClock = true;
    const { key: timerOwner, namespace } = timerAddressOf(key);
    yield {
      token: tokenFor(key, record),
      key: timerOwner,
      namespace,
      timer: { timeDomain, timeMs: timeOf(key) },
    };
  }
}

export function firstDueTimer(
  session: Session,
  timeDomain: TimeDomain,
): (Event & { timer: Timer }) | undefined {
  const [first] = dueTimers(session, timeDomain);
  return first;
}
