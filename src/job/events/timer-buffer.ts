import type { Session } from '../../state/session.js';
import { setTimer } from '../../state/timers/timers.js';
import type { Key } from '../../storage/key-value.js';
import { addressOfTimer, type Due } from './due.js';

/** Bounds what a commit has to add to its transaction. */
const MAX_TIMERS = 4096;

/**
 * Holds each key's newest timer back from the store until it falls due or the transaction commits. A session moves its
 * timer with every record, so most timers of a busy key are deleted before then, and are never written.
 */
export class TimerBuffer {
  private readonly newest = new Map<Key, Due>();
  /** The timers that the agenda has not put in order yet, and the earliest time among them. */
  unordered: Due[] = [];
  earliestMs = Infinity;

  add(session: Session, due: Due): void {
    if (this.newest.size >= MAX_TIMERS) this.storeAll(session);
    const older = this.newest.get(due.key);
    if (older) store(session, older);
    due.status = 'buffered';
    this.newest.set(due.key, due);
    this.unordered.push(due);
    this.earliestMs = Math.min(this.earliestMs, due.atMs);
  }

  /** Leaves out those that were deleted meanwhile. */
  takeUnordered(): Due[] {
    const live = this.unordered.filter(({ status }) => status !== 'cancelled');
    this.unordered = [];
    this.earliestMs = Infinity;
    return live;
  }

  /** The caller deletes the timer from the store too, since it may have been set twice. */
  cancel(key: Key, timeMs: number, namespace: Key): void {
    const due = this.newest.size > 0 ? this.newest.get(key) : undefined;
    if (due?.status === 'buffered' && due.atMs === timeMs && due.name === namespace) due.status = 'cancelled';
  }

  /** Call it before the store is asked about the key's timers. */
  storeKey(session: Session, key: Key): void {
    const due = this.newest.get(key);
    if (due) store(session, due);
  }

  storeAll(session: Session): void {
    for (const due of this.newest.values()) store(session, due);
    this.newest.clear();
  }
}

function store(session: Session, due: Due): void {
  if (due.status !== 'buffered') return;
  due.status = 'stored';
  session.spend();
  setTimer(session, addressOfTimer(due), { timeDomain: 'event', timeMs: due.atMs });
}
