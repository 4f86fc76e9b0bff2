import TinyQueue from 'tinyqueue';
import {
  BUCKETS,
  dataKeyOf,
  isOwnTtlBucket,
  timeKey,
  timeOf,
  timerAddressIn,
  timerPrefix,
  toKey,
} from '../../state/encoding/keys.js';
import { decodeExpiry } from '../../state/encoding/records.js';
import { makesEvents, type State } from '../../state/schema/descriptor.js';
import type { Session } from '../../state/session.js';
import { bucketRange, dueThroughMs, mayBeDue } from '../../state/ttl/expiry-index.js';
import { queueRange } from '../../state/ttl/expiry-queue.js';
import { LAST_TIME_MS, saturatingSum } from '../../state/ttl/ttl.js';
import {
  firstPairs,
  type Key,
  type KeyRange,
  keyAfter,
  resumed,
  TABLE_PREFIX_BYTES,
  withPrefix,
} from '../../storage/key-value.js';
import { comparePlaces, FIRST_PLACE, type Place } from '../plan/task.js';
import { compareReminders, entryReminder, queuedReminder, type Reminder, timerReminder } from './reminder.js';
import type { TimerBuffer } from './timer-buffer.js';

/** How many reminders one reading of the store aims at. */
const LOAD_EVENTS = 4096;
/** Once handlers have added this many reminders, the agenda forgets them, and reads them from the store a few at a time. */
const MAX_EVENTS = 16_384;
const LAST_PLACE: Place = { ...FIRST_PLACE, atMs: Infinity };

/** An ordered range of the store whose keys stand for reminders. */
interface Listing {
  readonly range: KeyRange;
  reminderAt(key: Key): Reminder;
}

export function notifyingStates({ metadata }: Session, timeDomain: State['timeDomain']): State[] {
  return [...metadata.states.values()].filter((each) => makesEvents(each) && each.timeDomain === timeDomain);
}

/**
 * The events in event time that have not been admitted yet, in their sequential order. It holds the nearest ones in
 * memory, so that a step of the watermark costs no range read.
 */
export class Agenda {
  private heap = new TinyQueue<Reminder>([], compareReminders);
  /** Queued expiries are not stored in time order, so all of them stay in memory. */
  private readonly queued = new TinyQueue<Reminder>([], compareReminders);
  /** Every timer and entry up to this place has a reminder, or has been admitted. */
  private loadedThrough = FIRST_PLACE;
  private maxEvents = MAX_EVENTS;
  /** Reminders that are not in `heap` yet, and the earliest time among them. Many are cancelled before they are near. */
  private unordered: Reminder[] = [];
  private earliestUnorderedMs = Infinity;

  constructor(private readonly timers: Pick<TimerBuffer, 'storeAll'>) {}

  /** Notes the expiries that are in the store's queue. Yields after each page, so that the caller can pause. */
  *loadQueued(session: Session): Generator<void, void> {
    for (const state of notifyingStates(session, 'event')) {
      for (let range = queueRange(state), isDone = false; !isDone; yield) {
        const pairs = firstPairs(session.kv, range, LOAD_EVENTS, LOAD_EVENTS * 1024);
        for (const [queueKey, record] of pairs) {
          const { dataKey, expiresAtMs } = decodeExpiry(record);
          this.add(queuedReminder(state, queueKey, dataKey, expiresAtMs));
          range = resumed(range, keyAfter(queueKey));
        }
        isDone = pairs.length === 0;
      }
    }
  }

  /** Whether a reminder at this place stays in memory. A later one is read from the store when its turn comes. */
  keeps(place: Place): boolean {
    return comparePlaces(place, this.loadedThrough) <= 0;
  }

  add(reminder: Reminder): void {
    if (reminder.type === 'queued') this.queued.push(reminder);
    else if (this.keeps(reminder)) {
      this.unordered.push(reminder);
      this.earliestUnorderedMs = Math.min(this.earliestUnorderedMs, reminder.atMs);
    }
  }

  /** Call it at the start of a transaction. A range costs less then, since it need not sort the transaction's writes. */
  loadAhead(session: Session): void {
    if (this.heap.length < LOAD_EVENTS && this.loadedThrough !== LAST_PLACE) this.load(session);
  }

  /** Returns the first reminder, if it is at or before the time. All up to the horizon has been admitted. */
  first(session: Session, throughMs: number, horizon: Place): Reminder | undefined {
    if (this.earliestUnorderedMs <= throughMs || this.unordered.length > LOAD_EVENTS) this.order();
    if (this.heap.length > this.maxEvents) {
      this.order();
      this.timers.storeAll(session);
      this.heap = new TinyQueue<Reminder>([], compareReminders);
      this.loadedThrough = horizon;
    }
    while (this.heap.peek()?.status === 'cancelled') this.heap.pop();
    if (this.heap.length === 0 && this.loadedThrough.atMs <= throughMs) this.load(session);
    const stored = this.heap.peek();
    const queued = this.queued.peek();
    const first = queued && (!stored || comparePlaces(queued, stored) < 0) ? queued : stored;
    return first && first.atMs <= throughMs ? first : undefined;
  }

  /** Removes and returns the next reminder at the place, which must be that of `first`. */
  takeAt(place: Place): Reminder | undefined {
    const stored = this.heap.peek();
    if (stored && comparePlaces(stored, place) === 0) return this.heap.pop();
    const queued = this.queued.peek();
    return queued && comparePlaces(queued, place) === 0 ? this.queued.pop() : undefined;
  }

  private order(): void {
    for (const reminder of this.unordered) if (reminder.status !== 'cancelled') this.heap.push(reminder);
    this.unordered = [];
    this.earliestUnorderedMs = Infinity;
  }

  /** Reads the next reminders of all listings. Each listing that is cut short lowers the place up to which all are read. */
  private load(session: Session): void {
    const after = this.loadedThrough;
    const listings = listingsFrom(session, after.atMs);
    const maxEach = Math.max(16, Math.ceil(LOAD_EVENTS / listings.length));
    const loaded: Reminder[] = [];
    let through = LAST_PLACE;
    for (const { range, reminderAt } of listings) {
      let count = 0;
      for (const [key] of session.kv.range(range)) {
        session.spend();
        const reminder = reminderAt(key);
        if (comparePlaces(reminder, after) <= 0) continue;
        if (comparePlaces(reminder, through) > 0) break;
        loaded.push(reminder);
        if (++count === maxEach) through = reminder;
      }
    }
    this.loadedThrough = through;
    for (const reminder of loaded) if (comparePlaces(reminder, through) <= 0) this.heap.push(reminder);
    this.maxEvents = MAX_EVENTS + this.heap.length;
  }
}

/** Returns the time at which an entry that the index has under this time expires, unless it has been renewed. */
export function indexedDeadlineMs(state: State, bucket: number, indexedAtMs: number): number {
  return isOwnTtlBucket(bucket) ? indexedAtMs : saturatingSum(indexedAtMs, state.ttl?.ttlMs ?? LAST_TIME_MS);
}

/** Returns a time by which every event that is pending now is due. No entry is stamped later than `highestMs`. */
export function lastEventMs(session: Session, highestMs: number): number {
  const lastMs = listingsFrom(session, -Infinity).flatMap(({ range, reminderAt }) =>
    firstPairs(session.kv, { ...range, reverse: true }, 1).map(([key]) => reminderAt(key).atMs),
  );
  // A renewed entry expires later than the index says, and a key's last window ends later than its next.
  for (const { ttl, window } of notifyingStates(session, 'event'))
    lastMs.push(
      saturatingSum(highestMs, window ? window.sizeMs - 1 + window.allowedLatenessMs : (ttl?.ttlMs ?? 0)),
    );
  return lastMs.reduce((a, b) => Math.max(a, b), -Infinity);
}

function listingsFrom(session: Session, fromMs: number): Listing[] {
  const startingAt = (range: KeyRange, timeMs: number): KeyRange =>
    Number.isSafeInteger(timeMs)
      ? resumed(range, range.from.slice(0, TABLE_PREFIX_BYTES) + timeKey(timeMs))
      : range;
  const listings: Listing[] = [];
  if (session.metadata.counters.timers > 0) {
    listings.push({
      range: startingAt(withPrefix(timerPrefix('event')), fromMs),
      reminderAt(key) {
        const address = timerAddressIn(key);
        return timerReminder(timeOf(key), toKey(address.key), toKey(address.namespace));
      },
    });
  }
  for (const state of notifyingStates(session, 'event')) {
    for (let bucket = 0; bucket < BUCKETS; bucket++) {
      if (!mayBeDue(session, state, bucket, LAST_TIME_MS)) continue;
      listings.push({
        range: startingAt(bucketRange(session, state, bucket), dueThroughMs(state, bucket, fromMs - 1)),
        reminderAt: (key) =>
          entryReminder(
            state,
            dataKeyOf(key).text,
            timeOf(key),
            indexedDeadlineMs(state, bucket, timeOf(key)),
          ),
      });
    }
  }
  return listings;
}
