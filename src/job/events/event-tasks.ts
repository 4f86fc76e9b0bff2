// Turns timers and expiries into tasks, and removes them from the store when their tasks start.
import { NO_BYTES } from '../../base/bytes.js';
import { Slice } from '../../base/slices/slice.js';
import type { AnyAddress } from '../../state/encoding/keys.js';
import { timerKey } from '../../state/encoding/keys.js';
import type { Entry, Event, Timer } from '../../state/operations/operation.js';
import type { State } from '../../state/schema/descriptor.js';
import type { Session } from '../../state/session.js';
import { expiryEvent } from '../../state/timers/events.js';
import { deleteTimer } from '../../state/timers/timers.js';
import { dequeueExpiry } from '../../state/ttl/expiry-queue.js';
import type { Key } from '../../storage/key-value.js';
import { compareText, eventIdOf, Task } from '../plan/task.js';

export type EncodeEntry = (entry: Entry) => Buffer;

export function timerTask({ key, namespace }: AnyAddress, timer: Timer): Task {
  const event = {
    token: NO_BYTES,
    key: Slice.of(key).asBuffer(),
    namespace: Slice.of(namespace).asBuffer(),
    timer,
  };
  return taskFor(event, eventIdOf(event));
}

/** Returns tasks for the queued expiries, in an order that does not depend on when each was queued. */
export function expiryTasks(
  session: Session,
  queued: Iterable<readonly [State, Key]>,
  encodeEntry: EncodeEntry,
): Task[] {
  const found: {
    task: Task;
    state: string;
    deadlineMs: number;
    namespace: Uint8Array;
    entryBytes: Buffer;
  }[] = [];
  for (const [state, queueKey] of queued) {
    const record = session.kv.get(queueKey);
    session.spend(record?.length);
    if (!record) continue;
    const event = { ...expiryEvent(state, queueKey, record), token: NO_BYTES };
    const entry = event.expiry?.entry as Entry;
    const entryBytes = encodeEntry(entry);
    const task = taskFor(event, eventIdOf(event, entryBytes));
    task.queueKey = queueKey;
    found.push({
      task,
      state: state.name,
      deadlineMs: entry.expiresAtMs ?? 0,
      namespace: event.namespace,
      entryBytes,
    });
  }
  found.sort(
    (a, b) =>
      a.deadlineMs - b.deadlineMs ||
      compareText(a.task.key, b.task.key) ||
      compareText(a.state, b.state) ||
      Buffer.compare(a.namespace, b.namespace) ||
      a.entryBytes.compare(b.entryBytes),
  );
  return numberRepeats(found.map(({ task }) => task));
}

/** Removes the task's event from the store. Returns false if an earlier handler has removed it. */
export function acknowledge(session: Session, { event, queueKey }: Task): boolean {
  session.spend();
  if (event?.timer) {
    const isPending = session.kv.find(timerKey(event, event.timer)) !== undefined;
    if (isPending) deleteTimer(session, event, event.timer);
    return isPending;
  }
  const record = session.kv.get(queueKey);
  if (record) dequeueExpiry(session, session.state(event?.expiry?.state ?? ''), queueKey, record);
  return record !== undefined;
}

function taskFor(event: Event, eventId: string): Task {
  const task = new Task();
  task.event = event;
  task.eventId = eventId;
  task.keyBytes = Slice.of(event.key);
  task.key = task.keyBytes.latin1();
  return task;
}

/**
 * A list can hold elements that are alike in everything. They are numbered from the last, so that those which are left
 * after a commit get the same ids in a replay.
 */
function numberRepeats(tasks: Task[]): Task[] {
  let [laterId, repeats] = ['', 0];
  for (const task of tasks.toReversed()) {
    repeats = task.eventId === laterId ? repeats + 1 : 0;
    laterId = task.eventId;
    if (repeats > 0) task.eventId += `~${repeats}`;
  }
  return tasks;
}
