import { invalidOperation, quote } from '../../base/errors.js';
import { Slice } from '../../base/slices/slice.js';
import { Cell, POINT } from '../../state/cell.js';
import { cellKey } from '../../state/encoding/keys.js';
import { decodeExpiry } from '../../state/encoding/records.js';
import type { State } from '../../state/schema/descriptor.js';
import type { Session } from '../../state/session.js';
import { dequeueExpiry } from '../../state/ttl/expiry-queue.js';
import { stampExpiringAt } from '../../state/ttl/ttl.js';
import { HashedKey } from '../../storage/key-value.js';
import type { Store } from '../../store/store.js';
import { checkRoom } from '../../store/transactions/apply.js';
import type { Job, JobInput } from '../plan/job.js';
import type { Client } from '../plan/messages.js';
import { Task } from '../plan/task.js';
import {
  decodeWaiting,
  encodeWaiting,
  serialFor,
  WAITING_STATE,
  waitingNamespace,
} from '../plan/waiting-state.js';
import type { Reminder } from './reminder.js';

/** Keeps the records of ordered inputs in the store, and gives them back when the agenda says that their turn has come. */
export class WaitingRecords {
  constructor(
    private readonly store: Store,
    private readonly job: Job,
    private readonly client: Client,
  ) {}

  add(session: Session, { input, offset, recordNumber, keyBytes, timeMs = 0 }: Task, payload: Slice): void {
    checkRoom(this.store, session, payload.length);
    const state = session.state(WAITING_STATE.name);
    const { index, name } = input as JobInput;
    // After a rescale, the key may have a record of the same time and offset from another log.
    for (let serial = serialFor(index, offset); ; serial++) {
      const address = { key: keyBytes, namespace: waitingNamespace(timeMs, serial) };
      const cell = new Cell(session, state, cellKey(state.id, address));
      if (cell.load(POINT)) continue;
      const value = encodeWaiting({ input: name, offset, payload });
      cell.store(POINT, undefined, stampExpiringAt(timeMs), value);
      break;
    }
    this.client.release(recordNumber);
  }

  /** Returns the task of the reminder's record, if that still waits. */
  find(session: Session, reminder: Reminder): Task | undefined {
    const value = this.valueOf(session, reminder);
    if (!value) return undefined;
    const { input, offset, payload } = decodeWaiting(value);
    const { atMs, rank, serial, key } = reminder;
    const task = new Task();
    task.input = this.inputNamed(input);
    task.offset = offset;
    task.payload = payload;
    task.atMs = task.timeMs = atMs;
    task.rank = rank;
    task.serial = serial;
    task.hashedKey = HashedKey.of(key);
    const clockMs = Math.max(atMs - 1, session.metadata.progress.eventClockMs ?? -Infinity);
    task.moment = { watermarkMs: atMs - 1, clockMs, passedMs: atMs - 1 };
    return task;
  }

  remove(session: Session, reminder: Reminder): void {
    const state = reminder.state as State;
    if (reminder.type === 'queued') {
      const record = session.kv.get(reminder.name);
      if (record) dequeueExpiry(session, state, reminder.name, record);
    } else {
      const cell = new Cell(session, state, reminder.name);
      const entry = cell.load(POINT);
      if (entry) cell.remove(POINT, entry);
    }
  }

  /** A record is in the store's queue of events if someone else has moved the watermark past it. */
  private valueOf(session: Session, { type, state, name }: Reminder): Slice | undefined {
    if (type !== 'queued') return new Cell(session, state as State, name).load(POINT)?.payload;
    const record = session.kv.get(name);
    return record && Slice.of(decodeExpiry(record).payload);
  }

  private inputNamed(stored: string): JobInput {
    const { inputs, renamed } = this.job;
    const input = inputs.find(({ name }) => name === (renamed.get(stored) ?? stored));
    if (input?.isOrdered) return input;
    throw invalidOperation(
      `Records of input ${quote(stored)} wait in the store, and the job has no such ordered input. ` +
        `Keep the input, or its old name in \`renamed\`, until a drain has handled them. To give them up, drop state ${quote(WAITING_STATE.name)}.`,
    );
  }
}
