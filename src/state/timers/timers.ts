import { NO_BYTES } from '../../base/bytes.js';
import { type Key, type KeyRange, prefixEnd } from '../../storage/key-value.js';
import { newEventId, tokenFor } from '../encoding/event-tokens.js';
import { timeKey, timeOf, timerAddressOf, timerByKeyOf, timerKey, timerPrefix } from '../encoding/keys.js';
import { encodeTimer } from '../encoding/records.js';
import type { Address, Event, Timer } from '../operations/operation.js';
import type { TimeDomain } from '../schema/descriptor.js';
import type { Session } from '../session.js';

export const TIME_DOMAINS: readonly TimeDomain[] = ['event', 'processing'];

export function setTimer(session: Session, address: Address, timer: Timer): void {
  const key = timerKey(address, timer);
  if (!session.kv.get(key)) {
    session.changeCounters().timers++;
    session.kv.put(timerByKeyOf(key), NO_BYTES);
  }
  session.kv.put(key, encodeTimer(newEventId()));
}

export function deleteTimer(session: Session, address: Address, timer: Timer): void {
  const key = timerKey(address, timer);
  if (session.kv.get(key)) removeTimer(session, key);
}

export function removeTimer(session: Session, key: Key): void {
  session.kv.delete(key);
  session.kv.delete(timerByKeyOf(key));
  session.changeCounters().timers--;
  session.hasHandledEvents = true;
}

/** Decodes a timer from its storage key. */
export function timerAt(key: Key): Address & Timer {
  const timeDomain = key.startsWith(timerPrefix('event')) ? 'event' : 'processing';
  return { ...timerAddressOf(key), timeDomain, timeMs: timeOf(key) };
}

/** Yields the domain's due timers in time order. Finish or close it before a write or `await`. */
export function* dueTimers(
  session: Session,
  timeDomain: TimeDomain,
): Generator<Event & { timer: Timer }, void> {
  const throughMs = timeDomain === 'event' ? session.metadata.progress.watermarkMs : session.nowMs;
  if (throughMs === undefined || session.metadata.counters.timers === 0) return;
  const prefix = timerPrefix(timeDomain);
  const due: KeyRange = { from: prefix, to: prefixEnd(prefix + timeKey(throughMs)) };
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
