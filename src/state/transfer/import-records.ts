import type { Slice } from '../../base/slices/slice.js';
import { Cell } from '../cell.js';
import { cellKey, elementPrefix, serialBytes, toKey } from '../encoding/keys.js';
import { isCollection, type State } from '../schema/descriptor.js';
import { paneAt, type Windowing } from '../schema/windowing.js';
import type { Session } from '../session.js';
import { queueExpiry } from '../ttl/expiry-queue.js';
import { combined, Panes } from '../windows/panes.js';
import { appending, writePane } from '../windows/window-writes.js';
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
    if (state.window) return this.addToWindow(cell, state.window, record);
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

  /** Records that fall in one pane or session are merged. */
  private addToWindow(cell: Cell, window: Windowing, record: EntryRecord): boolean {
    if (cell.header && cell.header.generation < this.firstSerial) return false;
    const { state } = cell;
    const { timestampMs: timeMs, payload } = record;
    const { startMs, endMs } = paneAt(window, timeMs);
    const bounds = { startMs, endMs: Math.max(endMs, record.window?.endMs ?? endMs) };
    const grow = (content: Slice | undefined): Slice =>
      content ? combined(state, content, payload) : payload;
    const write =
      state.kind.type === 'list' ? appending(window, record, timeMs, [payload]) : { timeMs, bounds, grow };
    const panes = new Panes(cell);
    const { dueMs } = panes;
    writePane(panes, write, -Infinity);
    if (record.window) panes.dueMs = Math.min(dueMs, record.window.dueMs);
    panes.save();
    return true;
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
  const dataKey = isCollection(state) && !state.window ? elementPrefix(key, 0) + toKey(record.mapKey) : key;
  queueExpiry(session, state, { ...record, dataKey, payload: record.payload.asBuffer() });
}
