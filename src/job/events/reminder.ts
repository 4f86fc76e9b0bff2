// Reminders of events in event time. A reminder is never taken back: whoever acts on one first asks the store whether
// its timer or entry is still there. So a delete, an erasure or a renewal need not find it.
import { sliceOfLatin1 } from '../../base/bytes.js';
import type { Slice } from '../../base/slices/slice.js';
import { Cell, POINT } from '../../state/cell.js';
import { addressIn, cellKeyOf, type SliceAddress, subKeyOf, timerKey } from '../../state/encoding/keys.js';
import type { StoredEntry } from '../../state/encoding/records.js';
import { isCollection, type State } from '../../state/schema/descriptor.js';
import type { Session } from '../../state/session.js';
import { deadlineOf } from '../../state/ttl/ttl.js';
import type { Key } from '../../storage/key-value.js';
import { comparePlaces, compareText, type Place, Rank } from '../plan/task.js';
import { serialIn, WAITING_STATE } from '../plan/waiting-state.js';

/** One class for all three kinds, so that the code which orders them sees one shape. */
export class Reminder implements Place {
  /** A timer is not in the store while timer-buffer.ts has it. */
  status: 'stored' | 'buffered' | 'cancelled' = 'stored';

  constructor(
    /** An `entry` may have expired by this time. A `queued` expiry has left its state, and waits in the store's queue. */
    readonly type: 'timer' | 'entry' | 'queued',
    readonly atMs: number,
    readonly rank: number,
    readonly serial: number,
    readonly key: Key,
    /** A timer's namespace, an entry's storage key, or an expiry's key in the queue. */
    readonly name: Key,
    readonly state: State | undefined,
    /** The time under which the expiry index had the entry. */
    readonly indexedAtMs: number | undefined,
  ) {}
}

export function timerReminder(timeMs: number, key: Key, namespace: Key): Reminder {
  return new Reminder('timer', timeMs, Rank.timer, 0, key, namespace, undefined, undefined);
}

export function entryReminder(state: State, dataKey: Key, indexedAtMs: number, atMs: number): Reminder {
  return stateReminder('entry', state, dataKey, dataKey, atMs, indexedAtMs);
}

export function queuedReminder(state: State, queueKey: Key, dataKey: Key, atMs: number): Reminder {
  return stateReminder('queued', state, dataKey, queueKey, atMs, undefined);
}

function stateReminder(
  type: Reminder['type'],
  state: State,
  dataKey: Key,
  name: Key,
  atMs: number,
  indexedAtMs: number | undefined,
): Reminder {
  const isWaiting = state.name === WAITING_STATE.name;
  const rank = isWaiting ? Rank.waited : Rank.expiry;
  const key = addressIn(dataKey).key.latin1();
  return new Reminder(type, atMs, rank, isWaiting ? serialIn(dataKey) : 0, key, name, state, indexedAtMs);
}

/** Timers that share a place are in the store's order of namespaces: by length, and then by bytes. */
export function compareReminders(a: Reminder, b: Reminder): number {
  return comparePlaces(a, b) || a.name.length - b.name.length || compareText(a.name, b.name);
}

export function addressOfTimer({ key, name }: Reminder): SliceAddress {
  return { key: sliceOfLatin1(key), namespace: sliceOfLatin1(name) };
}

/**
 * Returns the reminder's entry if it expires at the reminder's time. An entry that was renewed is indexed anew, which
 * makes a later reminder.
 */
export function expiringEntry(
  session: Session,
  reminder: Reminder,
): { cell: Cell; sub: Slice; entry: StoredEntry } | undefined {
  const state = reminder.state as State;
  const cell = new Cell(session, state, isCollection(state) ? cellKeyOf(reminder.name) : reminder.name);
  const sub = isCollection(state) ? subKeyOf(cell.key.text, reminder.name) : POINT;
  // The element of a cleared collection has another generation than the header.
  const entry = cell.dataKey(sub).text === reminder.name ? cell.load(sub) : undefined;
  if (!entry) return undefined;
  if (deadlineOf(state, entry) <= reminder.atMs) return { cell, sub, entry };
  if (entry.indexedAtMs === reminder.indexedAtMs) cell.reindex(sub, entry);
  return undefined;
}

/** Whether the reminder's event is still to come, as far as the store shows now. */
export function isPending(session: Session, reminder: Reminder): boolean {
  session.spend();
  if (reminder.status !== 'stored') return reminder.status === 'buffered';
  // Only a session's end moves, so looking at any other window now would only repeat the look at its turn.
  const window = reminder.state?.window;
  if (window && window.type !== 'session') return true;
  if (reminder.type !== 'timer')
    return reminder.type === 'queued' || expiringEntry(session, reminder) !== undefined;
  return (
    session.kv.find(timerKey(addressOfTimer(reminder), { timeDomain: 'event', timeMs: reminder.atMs })) !==
    undefined
  );
}
