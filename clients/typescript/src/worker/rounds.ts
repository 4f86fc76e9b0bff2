// Which of a poll's events can be handled together, with the same result as one at a time.
import { TimeDomain } from '../gen/ebbstore/v1/state_descriptor_pb.js';
import type { States } from '../state/definitions.js';
import type { ExpiryEvent, StoreEvent } from '../store/events.js';

export function notifiesIn(states: States, timeDomain: TimeDomain): boolean {
  return Object.values(states).some(
    ({ descriptor }) => descriptor.notifyOnExpiry && descriptor.timeDomain === timeDomain,
  );
}

/** The rest stay due, and the next poll shows them as this round's handlers leave them. */
export function pickRound(events: readonly StoreEvent[], states: States): StoreEvent[] {
  const expiries = events.filter((event) => event.type === 'expiry');
  if (expiries.length > 0) return expiries.sort(byDeadline);

  // Entries that expire between two timers are found only once the first is acknowledged.
  const stopsAtEachTime = notifiesIn(states, TimeDomain.EVENT);
  const timers = events.filter((event) => event.type === 'timer');
  const keys = new Set<string>();
  return timers.filter(({ key, time, timeMs }) => {
    if (stopsAtEachTime && time === 'event' && timeMs !== timers[0]?.timeMs) return false;
    // One per key: its handler may delete the key's next timer, or set an earlier one.
    const name = key.toString('latin1');
    return !keys.has(name) && keys.add(name);
  });
}

/** The store's own order depends on when cleanup ran. */
function byDeadline(a: ExpiryEvent, b: ExpiryEvent): number {
  return (
    a.expiresAtMs - b.expiresAtMs ||
    Number(a.state > b.state) - Number(a.state < b.state) ||
    a.namespace.compare(b.namespace) ||
    a.entryBytes.compare(b.entryBytes)
  );
}
