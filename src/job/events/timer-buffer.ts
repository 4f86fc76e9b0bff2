import { type SliceAddress, timeOf, timerPrefix } from '../../state/encoding/keys.js';
import type { Timer } from '../../state/operations/operation.js';
import type { Session } from '../../state/session.js';
import { deleteTimer, setTimer } from '../../state/timers/timers.js';
import { firstPairs, type Key, withPrefix } from '../../storage/key-value.js';
import { addressOfTimer, type Reminder } from './reminder.js';

/** Bounds what a commit has to add to its transaction. */
const MAX_TIMERS = 4096;

/** What the buffer keeps for one key. */
export interface TimerHolder {
  newestTimer: Reminder | undefined;
}

/**
 * A job sets and deletes its timers in event time through this. It holds a key's newest timer back from the store until
 * the transaction commits. A session moves its timer with every record, so most timers of a busy key are deleted or
 * fired before then, and are never written.
 */
export class TimerBuffer<Holder extends TimerHolder = TimerHolder> {
  private holders: Holder[] = [];
  /** The store has no later timer, so deleting one needs no look there. */
  private latestStoredMs: number;
  private latestCommittedMs = Infinity;

  /** `onLetGo` is called for each holder that the buffer needs no longer. */
  constructor(
    session: Session,
    private readonly onLetGo: (holder: Holder) => void,
  ) {
    const [last] = firstPairs(session.kv, { ...withPrefix(timerPrefix('event')), reverse: true }, 1);
    this.latestStoredMs = last ? timeOf(last[0]) : -Infinity;
  }

  /** Call it at the start of a transaction. */
  begin(): void {
    this.latestCommittedMs = this.latestStoredMs;
  }

  hold(session: Session, holder: Holder, reminder: Reminder): void {
    if (this.holders.length >= MAX_TIMERS) this.storeAll(session);
    if (holder.newestTimer) this.storeHeld(session, holder);
    else this.holders.push(holder);
    reminder.status = 'buffered';
    holder.newestTimer = reminder;
  }

  store(session: Session, address: SliceAddress, timer: Timer): void {
    session.spend();
    setTimer(session, address, timer, timer.timeMs <= this.latestCommittedMs);
    this.latestStoredMs = Math.max(this.latestStoredMs, timer.timeMs);
  }

  mayBeStored({ timeMs }: Timer): boolean {
    return timeMs <= this.latestStoredMs;
  }

  /** Returns whether there was such a timer. One that was set twice may be both held and stored. */
  delete(session: Session, { newestTimer: held }: Holder, address: SliceAddress, timer: Timer): boolean {
    session.spend();
    const isHeld =
      held?.status === 'buffered' && held.atMs === timer.timeMs && held.name === namespaceOf(address);
    if (isHeld) held.status = 'cancelled';
    return (this.mayBeStored(timer) && deleteTimer(session, address, timer)) || isHeld;
  }

  /** Call it before the store is asked about the key's timers. */
  storeHeld(session: Session, { newestTimer: held }: Holder): void {
    if (held?.status !== 'buffered') return;
    held.status = 'stored';
    this.store(session, addressOfTimer(held), { timeDomain: 'event', timeMs: held.atMs });
  }

  storeAll(session: Session): void {
    for (const holder of this.holders) {
      this.storeHeld(session, holder);
      holder.newestTimer = undefined;
      this.onLetGo(holder);
    }
    this.holders = [];
  }
}

export function namespaceOf({ namespace }: SliceAddress): Key {
  return namespace.length > 0 ? namespace.latin1() : '';
}
