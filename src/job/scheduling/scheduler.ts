import type { Operation, Timer } from '../../state/operations/operation.js';
import type { State } from '../../state/schema/descriptor.js';
import type { EventObserver, Session } from '../../state/session.js';
import { HashedKey, type Key } from '../../storage/key-value.js';
import { Agenda, indexedDeadlineMs } from '../events/agenda.js';
import { acknowledge, type EncodeEntry, queuedTask } from '../events/event-tasks.js';
import type { EventTime } from '../events/event-time.js';
import type { LateRecords } from '../events/late-records.js';
import type { ProcessingRounds } from '../events/processing-rounds.js';
import {
  entryReminder,
  isPending,
  queuedReminder,
  type Reminder,
  timerReminder,
} from '../events/reminder.js';
import { namespaceOf, TimerBuffer } from '../events/timer-buffer.js';
import type { WaitingRecords } from '../events/waiting-records.js';
import type { Job } from '../plan/job.js';
import type { SavedFollowUps } from '../plan/saved-progress.js';
import {
  BEFORE_ALL_TIME,
  BROADCAST_KEY,
  comparePlaces,
  FIRST_PLACE,
  NO_KEY,
  type Place,
  Rank,
  sequelOf,
  Task,
  type TaskEvent,
} from '../plan/task.js';
import { FollowUps } from './follow-ups.js';
import type { Inputs } from './inputs.js';
import { KeyQueue } from './key-queue.js';
import { QueueTable } from './queue-table.js';
import type { Recovery } from './recovery.js';
import { COMMIT_BYTES } from './throttle.js';

export interface Sources {
  readonly inputs: Inputs;
  readonly rounds: ProcessingRounds;
  readonly time: EventTime;
  readonly late: LateRecords;
  readonly waiting: WaitingRecords;
}

/**
 * Admits records and events to their keys' queues, strictly in their sequential order, and hands out each key's next
 * task. The last place that was admitted is the horizon. An event that a handler makes at or before the horizon goes
 * straight to its key's queue, so once all queues are empty, exactly the sequential run up to the horizon has been done.
 */
export class Scheduler implements EventObserver {
  readonly timers: TimerBuffer<KeyQueue>;
  readonly agenda: Agenda;
  horizon: Place = FIRST_PLACE;
  /** A commit is due, so nothing more is admitted. */
  isClosing = false;
  /** How many records the open transaction has admitted, and how many events it has started. */
  records = 0;
  events = 0;
  /** The open transaction is for one place alone. */
  isIsolated = false;
  private readonly queues = new QueueTable();
  /** Counts those that are not idle, and also the queues of rejected records, which have no key. */
  private queueCount = 0;
  private recordsInHand = 0;
  /** Queues with no chain in the client. */
  private ready: KeyQueue[] = [];
  private readyIndex = 0;
  /** The queue at the horizon, whose remaining events wait for the next transaction. */
  private parked: KeyQueue | undefined;
  /** Nothing is admitted until all queues are empty. */
  private isHolding = false;
  /** It has moved the watermark, and waits for the events that this made due. */
  private next: Task | undefined;
  private serial = 0;
  /** The size of the payloads that the open transaction has stored or taken. */
  private payloadBytes = 0;
  /** The queued events of the windows that the last operation fired again. */
  private readonly refired: [State, Key][] = [];
  private moment = BEFORE_ALL_TIME;
  /** Keys share state that changes with event time, so only one can run at a time. */
  private readonly isSequential: boolean;

  constructor(
    session: Session,
    private readonly job: Job,
    private readonly sources: Sources,
    private readonly recovery: Recovery,
    private readonly encodeEntry: EncodeEntry,
  ) {
    this.timers = new TimerBuffer(session, (queue) => this.forgetIfUnused(queue));
    this.agenda = new Agenda(this.timers);
    this.isSequential = job.states.some(
      ({ scope, timeDomain, notifyOnExpiry, ttl }) =>
        scope !== 'keyed' &&
        timeDomain === 'event' &&
        (notifyOnExpiry || ttl?.updateType === 'on-read-and-write'),
    );
  }

  /** Whether all that was admitted has finished, but for what is parked. */
  get isQuiet(): boolean {
    return this.queueCount === (this.parked ? 1 : 0);
  }

  /** Whether anything was taken from the sources, and has not finished. */
  get hasWork(): boolean {
    return this.queueCount > 0 || this.next !== undefined;
  }

  get savedFollowUps(): SavedFollowUps | undefined {
    const followUps = this.parked?.followUps;
    return followUps && !followUps.isEmpty ? followUps.toSaved() : undefined;
  }

  resume(saved: SavedFollowUps): void {
    const followUps = FollowUps.resume(saved);
    this.queueFor(followUps.origin.hashedKey).followUps = followUps;
    this.horizon = followUps.origin;
    this.isHolding = true;
  }

  /** Starts a transaction's counts. */
  begin(session: Session): void {
    this.agenda.loadAhead(session);
    this.timers.begin();
    this.records = this.events = this.payloadBytes = 0;
    this.isClosing = this.isIsolated = false;
    if (!this.parked) return;
    this.ready.push(this.parked);
    this.parked = undefined;
    this.isHolding = true;
  }

  /** Returns the time up to which all events have been handled. Call it only while all is quiet. */
  settledMs(session: Session): number {
    const { watermarkMs } = this.sources.time;
    const parkedMs = this.parked && this.horizon.rank !== Rank.record ? this.horizon.atMs : Infinity;
    const dueMs = this.firstDue(session)?.atMs ?? Infinity;
    return Math.min(watermarkMs, parkedMs - 1, dueMs - 1);
  }

  /** Returns the first event that is due, and has not been admitted. */
  firstDue(session: Session): Reminder | undefined {
    return this.agenda.first(session, this.sources.time.watermarkMs, this.horizon);
  }

  /** Returns the earliest place that has not finished, among the keys' queues. */
  front(): Place | undefined {
    let front: Place | undefined;
    for (const queue of this.queues.all()) {
      const place = queue.running ?? queue.place;
      if (place && (!front || comparePlaces(place, front) < 0)) front = place;
    }
    return front;
  }

  /** Admits what it can, or stops once the session's work reaches the limit. Returns true if nothing is left to admit. */
  admit(session: Session, workLimit: number): boolean {
    const { inputs, rounds, time, late } = this.sources;
    const window = this.isSequential ? 1 : this.recovery.throttle.window(this.job.concurrency);
    while (!this.isClosing && session.work < workLimit) {
      this.isHolding &&= this.queueCount > 0;
      if (this.isHolding || Math.max(this.queueCount, this.recordsInHand) >= window) return false;
      const reminder = this.firstDue(session);
      if (reminder?.rank === Rank.waited) {
        if (!this.admitWaited(session, reminder)) return false;
      } else if (reminder) {
        if (!this.admitEvents(session, reminder)) return false;
      } else if (this.next) {
        if (!this.admitTask(session, this.next)) return false;
        this.next = undefined;
      } else {
        this.next = rounds.take() ?? inputs.take();
        if (!this.next) return true;
        if (this.next.input) time.observe(this.next);
        if (this.next.rejection?.reason === 'late') late.route(this.next, time.watermarkMs);
      }
    }
    return false;
  }

  /** Returns the next queue that can run, with its `running` set. An event has then been removed from the store. */
  takeReady(session: Session): KeyQueue | undefined {
    while (this.readyIndex < this.ready.length) {
      const queue = this.ready[this.readyIndex++] as KeyQueue;
      queue.running = this.nextTask(session, queue);
      if (queue.running) return queue;
    }
    this.ready = [];
    this.readyIndex = 0;
    return undefined;
  }

  /** Notes that the task has been handled. The windows that it fired again come next, and then `sequel`. */
  finish(queue: KeyQueue, task: Task, sequel?: Task): void {
    if (task === queue.first) {
      queue.shift();
      this.recordsInHand--;
    }
    if (sequel) this.putFirst(queue, sequel);
    if (task.refired) for (const window of task.refired.reverse()) this.putFirst(queue, window);
  }

  /** Takes back a queue whose chain has ended. */
  release(queue: KeyQueue): void {
    queue.running = undefined;
    if (queue.place) this.ready.push(queue);
    else this.drop(queue);
  }

  /** Sets an event-time timer for the queue's running task. */
  setTimer(session: Session, queue: KeyQueue, operation: Operation, timer: Timer): void {
    const task = queue.running as Task;
    const { timeMs } = timer;
    const isFollowUp = timeMs <= task.moment.passedMs;
    const reminder = timerReminder(timeMs, task.key, namespaceOf(operation));
    if (isFollowUp) queue.pushFollowUp(task, timeMs, reminder.name);
    else this.remind(reminder);
    // The agenda reads later timers from the store.
    if (!isFollowUp && this.agenda.keeps(reminder)) this.timers.hold(session, queue, reminder);
    else this.timers.store(session, operation, timer);
  }

  entryIndexed(state: State, dataKey: HashedKey, bucket: number, indexedAtMs: number): void {
    if (state.timeDomain === 'event')
      this.remind(
        entryReminder(state, dataKey.text, indexedAtMs, indexedDeadlineMs(state, bucket, indexedAtMs)),
      );
  }

  expiryQueued(state: State, queueKey: Key, dataKey: Key, expiresAtMs: number): void {
    if (state.timeDomain === 'event') this.remind(queuedReminder(state, queueKey, dataKey, expiresAtMs));
  }

  windowRefired(state: State, queueKey: Key): void {
    this.refired.push([state, queueKey]);
  }

  /** Call it after each of the task's writes to a window. */
  noteRefired(session: Session, task: Task): void {
    if (this.refired.length === 0) return;
    task.refired ??= [];
    for (const [state, queueKey] of this.refired.splice(0)) {
      const window = sequelOf(task, queuedTask(session, state, queueKey));
      window.timeMs = task.moment.clockMs;
      task.refired.push(window);
    }
  }

  private putFirst(queue: KeyQueue, task: Task): void {
    queue.unshift(task);
    this.recordsInHand++;
  }

  private remind(reminder: Reminder): void {
    if (comparePlaces(reminder, this.horizon) <= 0)
      this.queueFor(HashedKey.of(reminder.key)).pushEvent(reminder);
    else this.agenda.add(reminder);
  }

  private admitEvents(session: Session, first: Reminder): boolean {
    const key = HashedKey.of(first.key);
    if (!this.mayAdmit(first, this.queues.get(key))) return false;
    this.horizon = first;
    for (let reminder = this.agenda.takeAt(first); reminder; reminder = this.agenda.takeAt(first))
      if (isPending(session, reminder)) this.queueFor(key).pushEvent(reminder);
    return true;
  }

  private admitWaited(session: Session, first: Reminder): boolean {
    const { waiting } = this.sources;
    const task = waiting.find(session, first);
    if (!this.mayAdmit(task ?? first, this.queues.get(HashedKey.of(first.key)))) return false;
    this.horizon = first;
    for (let reminder = this.agenda.takeAt(first); reminder; reminder = this.agenda.takeAt(first))
      waiting.remove(session, reminder);
    if (!task) return true;
    this.count(task);
    this.queueFor(task.hashedKey).push(task);
    this.recordsInHand++;
    return true;
  }

  private count({ payload }: Task): void {
    this.payloadBytes += payload?.length ?? 0;
    this.isClosing ||= ++this.records >= this.job.commitRecords || this.payloadBytes >= COMMIT_BYTES;
  }

  private admitTask(session: Session, task: Task): boolean {
    const { inputs, time, waiting } = this.sources;
    const { watermarkMs } = time;
    if (this.moment.watermarkMs !== watermarkMs)
      this.moment = { watermarkMs, clockMs: watermarkMs, passedMs: watermarkMs };
    task.moment = this.moment;
    task.atMs = watermarkMs;
    task.serial = this.serial + 1;
    if (!task.input && watermarkMs > -Infinity) task.timeMs = watermarkMs;
    if (task.rejection || task.isKept) task.payload = undefined;
    const queue =
      task.rejection || task.isSkipped || task.payload ? undefined : this.queues.get(task.hashedKey);
    if (!this.mayAdmit(task, queue)) return false;
    session.spend();
    this.serial++;
    this.horizon = task;
    if (task.input) {
      inputs.pass(task);
      this.count(task);
    }
    if (task.payload) waiting.add(session, task, task.payload);
    if (task.isSkipped || task.payload) return true;
    // A rejected record's handler has no state, so it need not wait for its key.
    this.wake(task.rejection ? this.newQueue(NO_KEY) : (queue ?? this.addQueue(task.hashedKey))).push(task);
    this.recordsInHand++;
    return true;
  }

  /** `queue` is that of the place's key, if it has one. */
  private mayAdmit(place: Task | Reminder, queue: KeyQueue | undefined): boolean {
    if (queue?.isFull) return false;
    // A broadcast record runs alone, but for a chain of more such records.
    const othersInHand = this.queueCount - (queue && isBroadcast(place) ? 1 : 0);
    if (othersInHand > 0 && (isBroadcast(place) || isBroadcast(this.horizon))) return false;

    const { recovery } = this;
    const { stretch } = recovery;
    if (stretch && place.atMs > stretch.limitMs) {
      if (this.queueCount > 0) return false;
      stretch.limitMs = place.atMs + stretch.strideMs;
      if (place.atMs > stretch.endMs) recovery.stretch = undefined;
    }
    const verdict = recovery.verdictOn(place);
    if (!verdict) return true;
    if (verdict === 'alone') {
      this.isClosing = this.records + this.events + this.queueCount > 0;
      if (this.isClosing) return false;
      this.isIsolated = this.isHolding = true;
    } else (place as Task).rejection = verdict;
    recovery.follow(place);
    return true;
  }

  private nextTask(session: Session, queue: KeyQueue): Task | undefined {
    const { time } = this.sources;
    const settledMs = session.metadata.progress.eventClockMs ?? -Infinity;
    for (let place = queue.place; place; place = queue.place) {
      const { first } = queue;
      if (place === first) {
        if (first.input) return first;
        this.events++;
        if (this.acknowledge(session, queue, first)) return first;
        this.finish(queue, first);
      } else if (this.isClosing && comparePlaces(place, this.horizon) === 0) {
        // Nothing later has run, so the commit need not wait for the rest of this place.
        this.parked = queue;
        return undefined;
      } else {
        const task = queue.takeEvent(session, time, settledMs, this.encodeEntry);
        if (!task || !this.acknowledge(session, queue, task)) continue;
        this.events++;
        return task;
      }
    }
    this.drop(queue);
    return undefined;
  }

  /** Removes the task's event. Returns false if an earlier handler has removed it. */
  private acknowledge(session: Session, queue: KeyQueue, task: Task): boolean {
    const { timer, namespace } = task.event as TaskEvent;
    if (timer?.timeDomain !== 'event') return acknowledge(session, task);
    return this.timers.delete(session, queue, { key: task.keyBytes, namespace }, timer);
  }

  private queueFor(key: HashedKey): KeyQueue {
    return this.wake(this.queues.get(key) ?? this.addQueue(key));
  }

  private addQueue(key: HashedKey): KeyQueue {
    const queue = this.newQueue(key);
    this.queues.add(queue);
    return queue;
  }

  private newQueue(key: HashedKey): KeyQueue {
    return new KeyQueue(key, this.recovery.throttle.depthFor(key));
  }

  private wake(queue: KeyQueue): KeyQueue {
    if (!queue.isIdle) return queue;
    queue.isIdle = false;
    this.queueCount++;
    this.ready.push(queue);
    return queue;
  }

  private drop(queue: KeyQueue): void {
    queue.isIdle = true;
    this.queueCount--;
    this.forgetIfUnused(queue);
  }

  private forgetIfUnused(queue: KeyQueue): void {
    if (queue.isIdle && !queue.newestTimer) this.queues.delete(queue);
  }
}

function isBroadcast(place: Place): boolean {
  return place instanceof Task && place.hashedKey === BROADCAST_KEY;
}
