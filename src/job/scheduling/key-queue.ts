import TinyQueue from 'tinyqueue';
import type { State } from '../../state/schema/descriptor.js';
import type { Session } from '../../state/session.js';
import { expire } from '../../state/ttl/sweep.js';
import type { HashedKey, Key } from '../../storage/key-value.js';
import { closingTask, type EncodeEntry, expiryTasks, timerTask } from '../events/event-tasks.js';
import type { EventTime } from '../events/event-time.js';
import { compareReminders, expiringEntry, type Reminder } from '../events/reminder.js';
import type { TimerHolder } from '../events/timer-buffer.js';
import type { ClaimedState } from '../plan/job.js';
import { comparePlaces, type Place, Rank, type Task } from '../plan/task.js';
import { FollowUps } from './follow-ups.js';

export const NO_STATES: readonly ClaimedState[] = [];
const NO_KEYS: readonly HashedKey[] = [];

/** One key's work that has been admitted, in its sequential order. The client has at most one chain of it at a time. */
export class KeyQueue implements TimerHolder {
  /** The first of the tasks that are placed like records. They are linked by `next`, and stay until they finish. */
  first: Task | undefined = undefined;
  private last: Task | undefined = undefined;
  private recordCount = 0;
  private events: TinyQueue<Reminder> | undefined = undefined;
  /** The key's expiries of one deadline, which have left their states together. The next is last. */
  private expiries: Task[] | undefined = undefined;
  followUps: FollowUps | undefined = undefined;
  newestTimer: Reminder | undefined = undefined;
  /** It has no work, and is kept only for its timer. */
  isIdle = true;
  /** The next queue in the same bucket of the QueueTable. */
  nextInBucket: KeyQueue | undefined = undefined;

  /** The task whose report comes next. */
  running: Task | undefined = undefined;
  /** The states whose entries went with the last chain, and the storage keys of those. */
  carried = NO_STATES;
  cellKeys = NO_KEYS;
  /** How many calls the running chain has, and how many of them have ended. */
  chainLength = 0;
  endedCalls = 0;
  /** The time that the handlers of those calls took. */
  handlerUs = 0;
  /** Whole milliseconds since the run began. */
  sentAtMs = 0;

  /** `depth` is how many tasks may wait here. */
  constructor(
    readonly key: HashedKey,
    public depth: number,
  ) {}

  get isFull(): boolean {
    return this.recordCount + (this.events?.length ?? 0) >= this.depth;
  }

  /** The place of the next task, or undefined if nothing is left. */
  get place(): Place | undefined {
    if (this.first?.origin) return this.first;
    if (this.followUps && !this.followUps.isEmpty) return this.followUps.origin;
    const expiry = this.expiries?.at(-1);
    if (expiry) return expiry;
    const reminder = this.events?.peek();
    return reminder && (!this.first || comparePlaces(reminder, this.first) < 0) ? reminder : this.first;
  }

  /** Whether no event comes before the task, which must be one of the linked ones. */
  isClearUpTo(task: Task): boolean {
    const reminder = this.events?.peek();
    if (this.first?.origin || this.followUps?.isEmpty === false) return false;
    return !reminder || comparePlaces(task, reminder) < 0;
  }

  push(task: Task): void {
    if (this.last) this.last.next = task;
    else this.first = task;
    this.last = task;
    this.recordCount++;
  }

  /** Puts a sequel before all else. */
  unshift(task: Task): void {
    task.next = this.first;
    this.first = task;
    this.last ??= task;
    this.recordCount++;
  }

  /** Removes `first`. */
  shift(): void {
    const task = this.first as Task;
    this.first = task.next;
    task.next = undefined;
    if (!this.first) this.last = undefined;
    this.recordCount--;
  }

  pushEvent(reminder: Reminder): void {
    this.events ??= new TinyQueue<Reminder>([], compareReminders);
    this.events.push(reminder);
  }

  pushFollowUp(task: Task, timeMs: number, namespace: Key): void {
    const origin = task.origin ?? task;
    if (this.followUps?.origin !== origin) this.followUps = new FollowUps(origin);
    this.followUps.add(timeMs, namespace);
  }

  /**
   * Takes the event in event time that is at `place`. Returns undefined if it turns out to be gone.
   * `settledMs` is the store's own event clock.
   */
  takeEvent(
    session: Session,
    time: EventTime,
    settledMs: number,
    encodeEntry: EncodeEntry,
  ): Task | undefined {
    let task = this.followUps?.take() ?? this.expiries?.pop();
    if (!task) {
      const reminder = this.events?.peek() as Reminder;
      const tasks =
        reminder.type === 'timer'
          ? [this.takeTimer(reminder)]
          : this.takeExpiries(session, reminder, encodeEntry);
      const { atMs, rank } = reminder;
      const clockMs = Math.max(rank === Rank.timer ? atMs - 1 : atMs, settledMs);
      const moment = { watermarkMs: time.watermarkFor(atMs), clockMs, passedMs: atMs };
      for (const each of tasks) {
        each.atMs = atMs;
        each.rank = rank;
        each.moment = moment;
        each.timeMs = clockMs;
      }
      this.expiries = tasks.reverse();
      task = this.expiries.pop();
    }
    return task;
  }

  private takeTimer(reminder: Reminder): Task {
    this.events?.pop();
    return timerTask(this.key, reminder.name, { timeDomain: 'event', timeMs: reminder.atMs });
  }

  /** An entry that expires joins the store's queue, and so comes back here at the same deadline. So does a window. */
  private takeExpiries(session: Session, { atMs }: Reminder, encodeEntry: EncodeEntry): Task[] {
    const events = this.events as TinyQueue<Reminder>;
    const queued: [State, Key][] = [];
    while (events.peek()?.atMs === atMs) {
      const reminder = events.pop() as Reminder;
      if (reminder.type === 'queued') queued.push([reminder.state as State, reminder.name]);
      else {
        const found = expiringEntry(session, reminder);
        // A commit can come between two events of one time, so only an event that is alone can bypass the queue.
        if (found?.cell.state.window && queued.length === 0 && events.peek()?.atMs !== atMs) {
          const task = closingTask(found.cell);
          return task ? [task] : [];
        }
        if (found) expire(found.cell, found.sub, found.entry, 'poll');
      }
    }
    return expiryTasks(session, queued, encodeEntry);
  }
}
