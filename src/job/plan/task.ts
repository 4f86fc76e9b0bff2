// A task is one call of a handler. Every task has a place in the sequential run, which is the run that handles one
// record or event at a time.
import { quote } from '../../base/errors.js';
import { EMPTY_SLICE, type Slice } from '../../base/slices/slice.js';
import type { Event, Timer } from '../../state/operations/operation.js';
import type { Key } from '../../storage/key-value.js';
import type { JobInput } from './job.js';

/** At one time, timers come first, then expiries, and then the records that were admitted at that watermark. */
export const Rank = { timer: 0, expiry: 1, record: 2 } as const;

/** Tasks of one key that share a place, such as timers in two namespaces, run in their key queue's order. */
export interface Place {
  /** An event's time, or a record's watermark. An event in processing time is placed like a record. */
  readonly atMs: number;
  readonly rank: number;
  /** Counts the records in the order of their admission. It is 0 for events in event time. */
  readonly serial: number;
  readonly key: Key;
}

export const FIRST_PLACE: Place = { atMs: -Infinity, rank: Rank.timer, serial: 0, key: '' };

export function comparePlaces(a: Place, b: Place): number {
  // The difference of two equal infinities is NaN, which goes on to the next term as 0 does.
  return a.atMs - b.atMs || a.rank - b.rank || a.serial - b.serial || compareText(a.key, b.key);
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

/** A timer or an expiry of the task's key. */
export interface TaskEvent {
  readonly namespace: Slice;
  readonly timer: Timer | undefined;
  readonly expiry: Event['expiry'];
  /** Where an expiry waits in the store's queue. */
  readonly queueKey: Key;
}

export class Task implements Place {
  atMs = -Infinity;
  rank: number = Rank.record;
  serial = 0;
  key: Key = '';
  keyBytes: Slice = EMPTY_SLICE;

  /** Set for a record. */
  input: JobInput | undefined = undefined;
  offset: Offset = 0;
  /** The number under which the client keeps the record. */
  recordNumber = 0;
  isSkipped = false;
  rejection: Rejection | undefined = undefined;

  /** Set for an event. */
  event: TaskEvent | undefined = undefined;
  /** Unset where the id follows from the record or the timer, since most tasks have no output and need none. */
  id: string | undefined = undefined;

  /** The time that state is read and written as of. */
  timeMs: number | undefined = undefined;
  moment = BEFORE_ALL_TIME;
  /** For a follow-up: the task that began it all. Their outputs share an id, and are numbered together. */
  origin: Task | undefined = undefined;
  /** How many outputs the task and its follow-ups have had. */
  outputs = 0;
  firstOutput = 0;

  callId = 0;
  hasWritten = false;
  /** The next record in its key queue. */
  next: Task | undefined = undefined;
}

/**
 * Returns what the ids of the task's outputs have between the store's name and their number. It holds nothing that a
 * replay changes.
 */
export function idOf(task: Task): string {
  const origin = task.origin ?? task;
  const { id, input, offset, event } = origin;
  if (id !== undefined) return id;
  if (input) return `record:${input.name}:${offset}`;
  return `timer:${event?.timer?.timeDomain}:${event?.timer?.timeMs}:${addressInId(origin)}`;
}

export function addressInId({ keyBytes, event }: Task): string {
  const namespace = event?.namespace.length ? event.namespace.toString('base64url') : '';
  return `${keyBytes.toString('base64url')}.${namespace}`;
}

/** Returns the event time of the task's outputs. */
export function outputTimeOf({ event, rejection, timeMs }: Task): number | undefined {
  if (rejection) return undefined;
  return event?.timer?.timeDomain === 'event' ? event.timer.timeMs : timeMs;
}

export function describeTask({ input, offset, event, keyBytes }: Task): string {
  if (input) return `the record at offset ${offset} of input ${quote(input.name)}`;
  const what = event?.timer
    ? `the timer at ${event.timer.timeMs}`
    : `an expiry of state ${quote(event?.expiry?.state ?? '')}`;
  return `${what} for key ${quote(keyBytes.toString())}`;
}
