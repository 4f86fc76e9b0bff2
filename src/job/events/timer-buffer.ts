import type { Session } from '../../state/session.js';
import { setTimer } from '../../state/timers/timers.js';
import type { Key } from '../../storage/key-value.js';
import { addressOfTimer, type Reminder } from './reminder.js';

/** Bounds what a commit has to add to its transaction. */
const MAX_TIMERS = 4096;

/**
 * Holds each key's newest timer back from the store until it falls due or the transaction commits. A session moves its
 * timer with every record, so most timers of a busy key are deleted before then, and are never written.
 */
export class TimerBuffer {
  private readonly newest = new Map<Key, Reminder>();
  /** The timers that the agenda has not put in order yet, and the earliest time among them. */
  unordered: Reminder[] = [];
  earliestMs = Infinity;

  add(session: Session, reminder: Reminder): void {
    if (this.newest.size >= MAX_TIMERS) this.storeAll(session);
    const older = this.newest.get(reminder.key);
    if (older) store(session, older);
    reminder.status = 'buffered';
    this.newest.set(reminder.key, reminder);
    this.unordered.push(reminder);
    this.earliestMs = Math.min(this.earliestMs, reminder.atMs);
  }

  /** Leaves out those that were deleted meanwhile. */
  takeUnordered(): Reminder[] {
    const live = this.unordered.filter(({ status }) => status !== 'cancelled');
    this.unordered = [];
    this.earliestMs = Infinity;
    return live;
  }

  /** The caller deletes the timer from the store too, since it may have been set twice. */
  cancel(key: Key, timeMs: number, namespace: Key): void {
    const reminder = this.newest.size > 0 ? this.newest.get(key) : undefined;
    if (reminder?.status === 'buffered' && reminder.atMs === timeMs && reminder.name === namespace)
      reminder.status = 'cancelled';
  }

  /** Call it before the store is asked about the key's timers. */
  storeKey(session: Session, key: Key): void {
    const reminder = this.newest.get(key);
    if (reminder) store(session, reminder);
  }

  storeAll(session: Session): void {
    for (const reminder of this.newest.values()) store(session, reminder);
    this.newest.clear();
  }
}

function store(session: Session, reminder: Reminder): void {
  if (reminder.status !== 'buffered') return;
  reminder.status = 'stored';
  session.spend();
  setTimer(session, addressOfTimer(reminder), { timeDomain: 'event', timeMs: reminder.atMs });
}
