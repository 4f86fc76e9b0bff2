// Describes changed storage keys as logical records, which is what a checkpoint's delta holds.
import { EMPTY_SLICE } from '../../base/slices/slice.js';
import type { Key } from '../../storage/key-value.js';
import { POINT } from '../cell.js';
import {
  addressIn,
  cellKeyOf,
  elementPrefix,
  type SliceAddress,
  serialOf,
  serialOfExpiry,
  stateIdOf,
  subKeyOf,
  Table,
} from '../encoding/keys.js';
import { decodeCollectionHeader, decodeEntry } from '../encoding/records.js';
import { isCollection, type State } from '../schema/descriptor.js';
import type { Session } from '../session.js';
import {
  type EntryRecord,
  entryRecord,
  expiryRecord,
  isInSnapshots,
  type LogicalRecord,
  type TimerRecord,
  timerRecord,
} from './logical-records.js';

export interface CollectionRecord extends SliceAddress {
  readonly type: 'collection';
  readonly state: State;
  readonly appended: number;
  /** The collection was created or cleared since the last checkpoint, so none of its older elements remain. */
  readonly isNew: boolean;
}

export type ChangeRecord =
  | LogicalRecord
  | CollectionRecord
  | ({ readonly type: 'removed-entry' } & Pick<
      EntryRecord,
      'state' | 'key' | 'namespace' | 'mapKey' | 'sequence'
    >)
  | { readonly type: 'removed-expiry'; readonly state: State; readonly serial: number }
  | ({ readonly type: 'removed-timer' } & Omit<TimerRecord, 'type'>);

export function isLogical(record: ChangeRecord): record is LogicalRecord {
  return record.type === 'entry' || record.type === 'expiry' || record.type === 'timer';
}

/** Whether a write to the key can change a snapshot's records. */
export function holdsRecord(key: Key): boolean {
  const table = key.charCodeAt(0);
  return table === Table.data || table === Table.timers || table === Table.expiries;
}

/**
 * Returns the change record for a written key. Returns undefined if the key's state is not in `states`, or if
 * the key belongs to an earlier generation of a collection.
 */
export function changeAt(
  session: Session,
  states: ReadonlyMap<number, State>,
  key: Key,
  firstNewSerial: number,
): ChangeRecord | undefined {
  const table = key.charCodeAt(0);
  const record = session.kv.get(key);
  if (table === Table.timers)
    return record ? timerRecord(key) : { ...timerRecord(key), type: 'removed-timer' };
  const state = states.get(stateIdOf(key));
  if (!state) return undefined;
  if (table === Table.expiries) {
    if (record) return expiryRecord(state, key, record);
    return { type: 'removed-expiry', state, serial: serialOfExpiry(key) };
  }

  const cell = cellKeyOf(key);
  const headerRecord = isCollection(state) ? session.kv.get(cell) : undefined;
  const header = headerRecord && decodeCollectionHeader(headerRecord);
  let sub = POINT;
  if (isCollection(state)) {
    const isNew = !header || header.generation >= firstNewSerial;
    if (key === cell)
      return { type: 'collection', state, ...addressIn(cell), appended: header?.appended ?? 0, isNew };
    const prefix = header && elementPrefix(cell, header.generation);
    if (!prefix || !key.startsWith(prefix)) return undefined;
    sub = subKeyOf(cell, key);
  }
  const entry = record && decodeEntry(record);
  if (entry && isInSnapshots(session, state, entry)) {
    return entryRecord(state, cell, sub, entry, header);
  }
  const isList = state.kind.type === 'list';
  const mapKey = isList ? EMPTY_SLICE : sub;
  return { type: 'removed-entry', state, ...addressIn(cell), mapKey, sequence: isList ? serialOf(sub) : 0 };
}
