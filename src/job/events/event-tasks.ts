// Turns timers, expiries and closed windows into tasks, and removes them from the store when their tasks start.
import { createHash } from 'node:crypto';
import { NO_BYTES, sliceOfLatin1 } from '../../base/bytes.js';
import { Slice } from '../../base/slices/slice.js';
import type { Cell } from '../../state/cell.js';
import { addressIn } from '../../state/encoding/keys.js';
import type { Entry, Timer } from '../../state/operations/operation.js';
import type { State } from '../../state/schema/descriptor.js';
import type { Session } from '../../state/session.js';
import { queuedEvent } from '../../state/timers/events.js';
import { deleteTimer } from '../../state/timers/timers.js';
import { dequeueExpiry } from '../../state/ttl/expiry-queue.js';
import { closeNext } from '../../state/windows/closing.js';
import { leadMs } from '../../state/windows/window-clock.js';
import { closedWindow } from '../../state/windows/window-reads.js';
import { HashedKey, type Key } from '../../storage/key-value.js';
import { addressInId, compareText, idOf, Task, type TaskEvent } from '../plan/task.js';

export type EncodeEntry = (entry: Entry) => Buffer;

/** The digest of an expiry's entry has this many bytes in its id. */
const DIGEST_BYTES = 15;

interface FoundExpiry {
  readonly task: Task;
  readonly state: string;
  readonly deadlineMs: number;
  readonly namespace: Slice;
  readonly entryBytes: Buffer;
}

export function timerTask(key: HashedKey, namespace: Key, timer: Timer): Task {
  return taskFor(key, {
    namespace: sliceOfLatin1(namespace),
    timer,
    expiry: undefined,
    window: undefined,
    queueKey: '',
  });
}

/** Closes the cell's window that is due, and returns its task without queuing it. The task must run before the commit. */
export function closingTask(cell: Cell): Task | undefined {
  const closed = closeNext(cell, 'poll');
  if (!closed) return undefined;
  const { key, namespace } = addressIn(cell.key.text);
  const window = closedWindow(cell.state, closed);
  return taskFor(new HashedKey(key), {
    namespace,
    timer: undefined,
    expiry: undefined,
    window,
    queueKey: '',
  });
}

/** Returns the task of a queued expiry or window, unless it has left the queue. */
export function queuedTask(session: Session, state: State, queueKey: Key): Task | undefined {
  const record = session.kv.get(queueKey);
  session.spend(record?.length);
  if (!record) return undefined;
  const { key, namespace, expiry, window } = queuedEvent(state, queueKey, record);
  const event = { namespace: Slice.of(namespace), timer: undefined, expiry, window, queueKey };
  return taskFor(new HashedKey(Slice.of(key)), event);
}

/** Returns tasks for the queued events, in an order that does not depend on when each was queued. */
export function expiryTasks(
  session: Session,
  queued: Iterable<readonly [State, Key]>,
  encodeEntry: EncodeEntry,
): Task[] {
  const found: FoundExpiry[] = [];
  for (const [state, queueKey] of queued) {
    const task = queuedTask(session, state, queueKey);
    if (!task) continue;
    const { namespace, expiry, window } = task.event as TaskEvent;
    let entryBytes = NO_BYTES;
    // A window's bounds name it, unless someone's late write has fired it again while no job ran.
    if (expiry || window?.isLate) {
      const entries = window?.entries ?? [expiry?.entry as Entry];
      const content = Buffer.concat(entries.map(encodeEntry));
      const digest = createHash('sha256').update(content).digest().toString('base64url', 0, DIGEST_BYTES);
      task.id = expiry ? `expiry:${state.name}:${digest}:${addressInId(task)}` : `${idOf(task)}:${digest}`;
      if (expiry) entryBytes = content;
    }
    const deadlineMs = window ? window.endMs - leadMs(state) : (expiry?.entry.expiresAtMs ?? 0);
    found.push({ task, state: state.name, deadlineMs, namespace, entryBytes });
  }
  return numberRepeats(found.sort(compareExpiries).map(({ task }) => task));
}

/** Removes the task's event from the store. Returns false if an earlier handler has removed it. */
export function acknowledge(session: Session, { keyBytes, event }: Task): boolean {
  const { namespace, timer, expiry, window, queueKey } = event as TaskEvent;
  session.spend();
  if (timer) return deleteTimer(session, { key: keyBytes, namespace }, timer);
  if (queueKey === '') return true;
  const record = session.kv.get(queueKey);
  if (record) dequeueExpiry(session, session.state((expiry ?? window)?.state ?? ''), queueKey, record);
  return record !== undefined;
}

function taskFor(key: HashedKey, event: TaskEvent): Task {
  const task = new Task();
  task.event = event;
  task.hashedKey = key;
  return task;
}

function compareExpiries(a: FoundExpiry, b: FoundExpiry): number {
  return (
    a.deadlineMs - b.deadlineMs ||
    compareText(a.task.key, b.task.key) ||
    compareText(a.state, b.state) ||
    a.namespace.compare(b.namespace) ||
    a.entryBytes.compare(b.entryBytes)
  );
}

/**
 * A list can hold elements that are alike in everything. They are numbered from the last, so that those which are left
 * after a commit get the same ids in a replay.
 */
function numberRepeats(tasks: Task[]): Task[] {
  let laterId: string | undefined;
  let repeats = 0;
  for (const task of tasks.toReversed()) {
    repeats = task.id !== undefined && task.id === laterId ? repeats + 1 : 0;
    laterId = task.id;
    if (repeats > 0) task.id += `~${repeats}`;
  }
  return tasks;
}
