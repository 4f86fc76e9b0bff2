// A task is one call of a handler. Every task has a place in the sequential run, which is the run that handles one
// record or event at a time.
import { quote } from '../../base/errors.js';
import { EMPTY_SLICE, type Slice } from '../../base/slices/slice.js';
import type { Event, Timer } from '../../state/operations/operation.js';
import { HashedKey, type Key } from '../../storage/key-value.js';
import type { JobInput } from './job.js';

/**
 * At one time, the records that have waited for it come first. Then come timers, expiries and windows, and the records
 * that were admitted at that watermark.
 */
export const Rank = { waited: -1, timer: 0, expiry: 1, record: 2 } as const;

/** Tasks of one key that share a place, such as timers in two namespaces, run in their key queue's order. */
export interface Place {
  /** An event's time, or a record's watermark. An event in processing time is placed like a record. */
  readonly atMs: number;
  readonly rank: number;
  /** Counts the records in the order of their admission. It orders a key's waited records of one time too, and is 0 for
   * events in event time. */
  readonly serial: number;
  readonly key: Key;
}

export const FIRST_PLACE: Place = { atMs: -Infinity, rank: Rank.waited, serial: 0, key: '' };

export function comparePlaces(a: Place, b: Place): number {
  // The difference of two equal infinities is NaN, which goes on to the next term as 0 does.
  const order = a.atMs - b.atMs || a.rank - b.rank || (a.rank === Rank.record ? a.serial - b.serial : 0);
  return order || compareText(a.key, b.key) || a.serial - b.serial;
}

export function compareText(a: string, b: string): number {
  return a === b ? 0 : a < b ? -1 : 1;
}

/** A number wherever a number holds it exactly. */
export type Offset = number | bigint;

export const REJECTION_REASONS = ['late', 'unreadable', 'future', 'oversized', 'unstorable'] as const;

export interface Rejection {
  readonly reason: (typeof REJECTION_REASONS)[number];
  readonly message: string;
}

/** Where event time stands during a task. Records that were admitted at one watermark share theirs. */
export interface Moment {
  readonly watermarkMs: number;
  /** The event clock, as the sequential run has it. */
  readonly clockMs: number;
  /** A timer that the task sets at or before this time is a follow-up: it fires straight after the task. */
  readonly passedMs: number;
}

export const BEFORE_ALL_TIME: Moment = { watermarkMs: -Infinity, clockMs: -Infinity, passedMs: -Infinity };

/** A timer, an expiry or a window of the task's key. */
export interface TaskEvent {
  readonly namespace: Slice;
  readonly timer: Timer | undefined;
  readonly expiry: Event['expiry'];
  readonly window: Event['window'];
  /** Where an expiry or a window waits in the store's queue. */
  readonly queueKey: Key;
}

/** For a task or a queue that has no key, such as that of an unreadable record. */
export const NO_KEY = HashedKey.of('');
/** No key of bytes has this hash or this text, so broadcast records have a key queue to themselves. */
export const BROADCAST_KEY = new HashedKey(EMPTY_SLICE, 0, '\u0100');

export class Task implements Place {
  atMs = -Infinity;
  rank: number = Rank.record;
  serial = 0;
  hashedKey = NO_KEY;

  /** Set for a record. */
  input: JobInput | undefined = undefined;
  offset: Offset = 0;
  /** The number under which the client keeps the record. */
  recordNumber = 0;
  isSkipped = false;
  rejection: Rejection | undefined = undefined;
  /** Set for a record of an ordered input, until it is stored and again once its turn has come. */
  payload: Slice | undefined = undefined;
  /** It is late, and has its key's state all the same. The client keeps it, since another call may follow. */
  isKept = false;
  isForLateHandler = false;
  /** Why it is rejected after its call, as things stand. */
  lateness: Rejection | undefined = undefined;
  hasMissedWindow = false;
  /** An operation had its own TTL or event time, so the client keeps the record. */
  hasOwnTimes = false;

  /** Set for an event. */
  event: TaskEvent | undefined = undefined;
  /** Unset where the id follows from the record or the timer, since most tasks have no output and need none. */
  id: string | undefined = undefined;

  /** The time that state is read and written as of. */
  timeMs: number | undefined = undefined;
  moment = BEFORE_ALL_TIME;
  /** The windows that its late writes have fired. */
  refired: Task[] | undefined = undefined;
  /** For a follow-up or a sequel: the task that began it all. Their outputs share an id, and are numbered together. */
  origin: Task | undefined = undefined;
  /** How many outputs the task and its follow-ups have had. */
  outputs = 0;
  firstOutput = 0;

  callId = 0;
  hasWritten = false;
  /** The next record in its key queue. */
  next: Task | undefined = undefined;

  /** Most records never need their key as text. */
  get key(): Key {
    return this.hashedKey.text;
  }

  get keyBytes(): Slice {
    return this.hashedKey.bytes;
  }
}

/** Gives a task the place of another, so that it runs straight after that one and goes on with its ids. */
export function sequelOf(task: Task, sequel = new Task()): Task {
  const { atMs, rank, serial, hashedKey, moment, origin = task } = task;
  return Object.assign(sequel, { atMs, rank, serial, hashedKey, moment, origin });
}

/**
 * Returns what the ids of the task's outputs have between the store's name and their number. It holds nothing that a
 * replay changes.
 */
export function idOf(task: Task): string {
  const origin = task.origin ?? task;
  const { id, input, offset, event } = origin;
  if (id !== undefined) return id;
  // A waited record may come from another store's log, so its offset alone could be that of another record.
  if (input && origin.rank === Rank.waited)
    return `record:${input.name}:${offset}@${origin.atMs}:${origin.keyBytes.toString('base64url')}`;
  if (input) return `record:${input.name}:${offset}`;
  if (event?.window) {
    const { state, startMs, endMs } = event.window;
    return `window:${state}:${startMs}:${endMs}:${addressInId(origin)}`;
  }
  return `timer:${event?.timer?.timeDomain}:${event?.timer?.timeMs}:${addressInId(origin)}`;
}

export function addressInId({ keyBytes, event }: Task): string {
  const namespace = event?.namespace.length ? event.namespace.toString('base64url') : '';
  return `${keyBytes.toString('base64url')}.${namespace}`;
}

/** Returns the event time of the task's outputs. */
export function outputTimeOf({ event, rejection, timeMs }: Task): number | undefined {
  if (rejection) return undefined;
  if (event?.window?.isLate) return event.window.endMs - 1;
  return event?.timer?.timeDomain === 'event' ? event.timer.timeMs : timeMs;
}

export function describeTask({ input, offset, event, keyBytes }: Task): string {
  if (input) return `the record at offset ${offset} of input ${quote(input.name)}`;
  const { timer, expiry, window } = event as TaskEvent;
  const key = `for key ${quote(keyBytes.toString())}`;
  if (window)
    return `the window of state ${quote(window.state)} from ${window.startMs} to ${window.endMs} ${key}`;
  return timer
    ? `the timer at ${timer.timeMs} ${key}`
    : `an expiry of state ${quote(expiry?.state ?? '')} ${key}`;
}
