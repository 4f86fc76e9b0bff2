import { type KeyRange, withPrefix } from '../../storage/key-value.js';
import { newEventId } from '../encoding/event-tokens.js';
import { serialKey, Table, tablePrefix } from '../encoding/keys.js';
import { encodeExpiry, type QueuedExpiry } from '../encoding/records.js';
import type { State } from '../schema/descriptor.js';
import type { Session } from '../session.js';

export function queueExpiry(session: Session, state: State, expiry: QueuedExpiry): void {
  const key = tablePrefix(Table.expiries, state.id, 0) + serialKey(session.takeSerial());
  session.kv.put(key, encodeExpiry(newEventId(), expiry));
  session.changeStatistics(state).queuedExpiries++;
}

/** Returns the range of the state's queued expiries, oldest first. */
export function queueRange(state: State): KeyRange {
  return withPrefix(tablePrefix(Table.expiries, state.id, 0));
}

export function countQueuedExpiries(session: Session): number {
  let count = 0;
  for (const statistics of session.metadata.statistics.values()) count += statistics.queuedExpiries;
  return count;
}
