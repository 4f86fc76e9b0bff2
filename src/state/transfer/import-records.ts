import { Cell } from '../cell.js';
import { cellKey, elementPrefix, serialBytes, toKey } from '../encoding/keys.js';
import { isCollection, type State } from '../schema/descriptor.js';
import type { Session } from '../session.js';
import { queueExpiry } from '../ttl/expiry-queue.js';
import type { EntryRecord, ExpiryRecord } from './logical-records.js';

/**
 * Imports an entry. Returns false if it exists already, or if another source brought its collection: one that
 * is older than `firstSerial`, or has a different `appended` count.
 */
export function importEntry(
  session: Session,
  state: State,
  record: EntryRecord,
  firstSerial: number,
): boolean {
  const cell = new Cell(session, state, cellKey(state.id, record));
  const isList = state.kind.type === 'list';
  const sub = isList ? serialBytes(record.sequence) : record.mapKey;
  const { header } = cell;
  if (
    cell.load(sub) ||
    (header && (header.generation < firstSerial || header.appended !== record.appended))
  ) {
    return false;
  }
  if (isList) cell.openHeader().appended = record.appended;
  cell.store(sub, undefined, record, record.payload);
  return true;
}

/** Adds an element to the end of its list, whatever its sequence number was. */
export function importAtEnd(session: Session, state: State, record: EntryRecord): void {
  const cell = new Cell(session, state, cellKey(state.id, record));
  cell.store(serialBytes(cell.openHeader().appended++), undefined, record, record.payload);
}

export function importExpiry(
  session: Session,
  state: State,
  record: Omit<ExpiryRecord, 'type' | 'serial'>,
): void {
  const key = cellKey(state.id, record).text;
  const dataKey = isCollection(state) ? elementPrefix(key, 0) + toKey(record.mapKey) : key;
  queueExpiry(session, state, { ...record, dataKey, payload: record.payload.asBuffer() });
}
