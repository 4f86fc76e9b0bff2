import { Cell } from '../cell.js';
import { cellKey, elementPrefix, serialBytes, toKey } from '../encoding/keys.js';
import { isCollection, type State } from '../schema/descriptor.js';
import type { Session } from '../session.js';
import { queueExpiry } from '../ttl/expiry-queue.js';
import type { EntryRecord, ExpiryRecord } from './logical-records.js';

/** Imports the entries of one source. Nothing else may change entries meanwhile. */
export class EntryImporter {
  /** A collection's elements follow one another, and share this. */
  private last: { readonly cell: Cell; readonly record: EntryRecord } | undefined;

  /** Collections that are older than `firstSerial` came from another source. */
  constructor(
    private readonly session: Session,
    private readonly firstSerial: number,
  ) {}

  /**
   * Returns false if the entry exists already, or if another source brought its collection: one that is older than
   * this source, or has a different `appended` count.
   */
  add(state: State, record: EntryRecord): boolean {
    const cell = this.cellOf(state, record);
    const isList = state.kind.type === 'list';
    const sub = isList ? serialBytes(record.sequence) : record.mapKey;
    const { header } = cell;
    if (
      cell.load(sub) ||
      (header && (header.generation < this.firstSerial || header.appended !== record.appended))
    )
      return false;
    if (isList) cell.openHeader().appended = record.appended;
    cell.store(sub, undefined, record, record.payload);
    return true;
  }

  /** Adds an element to the end of its list, whatever its sequence number was. */
  addAtEnd(state: State, record: EntryRecord): void {
    const cell = this.cellOf(state, record);
    cell.store(serialBytes(cell.openHeader().appended++), undefined, record, record.payload);
  }

  private cellOf(state: State, record: EntryRecord): Cell {
    const { last } = this;
    const isSame =
      last?.cell.state === state &&
      last.record.key.equals(record.key) &&
      last.record.namespace.equals(record.namespace);
    if (isSame) return last.cell;
    const cell = new Cell(this.session, state, cellKey(state.id, record));
    this.last = isCollection(state) ? { cell, record } : undefined;
    return cell;
  }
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
