import { NO_BYTES } from '../../base/bytes.js';
import type { Bytes, Slice } from '../../base/slices/slice.js';
import { type Key, type KeyRange, prefixEnd, withPrefix } from '../../storage/key-value.js';
import { newEventId } from '../encoding/event-tokens.js';
import {
  expiriesOfKey,
  expiryByKeyOf,
  expiryKeyOf,
  serialKey,
  Table,
  tablePrefix,
} from '../encoding/keys.js';
import { decodeExpiry, encodeExpiry, type QueuedExpiry } from '../encoding/records.js';
import type { State } from '../schema/descriptor.js';
import type { Session } from '../session.js';

export function queueExpiry(session: Session, state: State, expiry: QueuedExpiry, isRefired = false): void {
  const key = tablePrefix(Table.expiries, state.id, 0) + serialKey(session.takeSerial());
  session.kv.put(key, encodeExpiry(newEventId(), expiry), true);
  session.kv.put(expiryByKeyOf(key, expiry.dataKey), NO_BYTES, true);
  session.changeStatistics(state).queuedExpiries++;
  if (isRefired) session.observer?.windowRefired(state, key);
  else session.observer?.expiryQueued(state, key, expiry.dataKey, expiry.expiresAtMs);
}

/** `record` is the one that is stored under the queue's `key`. */
export function dequeueExpiry(session: Session, state: State, key: Key, record: Slice): void {
  const { kv } = session;
  const byKey = expiryByKeyOf(key, decodeExpiry(record).dataKey);
  // An acknowledgement must count the same towards the transaction's limit, whether this transaction queued
  // the event or an earlier one did.
  const wasQueuedHere = kv.hasWritten(key);
  kv.delete(key);
  if (wasQueuedHere) session.cleanupBytes -= key.length + record.length;
  const bytesBefore = kv.sizeBytes;
  kv.delete(byKey);
  session.cleanupBytes += kv.sizeBytes - bytesBefore;
  session.changeStatistics(state).queuedExpiries--;
}

/** Yields the queue keys of one key's expiries, oldest first, from the queue key `resumeAt` on. */
export function* expiriesOf(
  session: Session,
  state: State,
  key: Bytes,
  resumeAt: Key = '',
): Generator<Key, void> {
  const queue = queueRange(state);
  if (session.statisticsOf(state).queuedExpiries === 0 || resumeAt >= queue.to) return;
  const prefix = expiriesOfKey(state.id, key);
  const from = resumeAt > queue.from ? prefix + resumeAt.slice(queue.from.length) : prefix;
  for (const [byKey] of session.kv.range({ from, to: prefixEnd(prefix) })) yield expiryKeyOf(byKey);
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
