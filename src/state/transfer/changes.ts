// The records of a delta in a repository of format 1. They are only ever read.
import type { SliceAddress } from '../encoding/keys.js';
import type { State } from '../schema/descriptor.js';
import type { EntryRecord, LogicalRecord, TimerRecord } from './logical-records.js';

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
