// A checkpoint holds records as they are stored, and a restore copies them.
import type { Slice } from '../../base/slices/slice.js';
import { newEventId } from '../encoding/event-tokens.js';
import { Table } from '../encoding/keys.js';

/** An event's record starts with the length of its id, and then the id. */
const EVENT_ID_AT = 4;

export function isMetadata(key: Slice): boolean {
  return key.byteAt(0) <= Table.meta;
}

/** If the record is an event's, gives it a new id in place, so that no token from before the restore names it. */
export function renewEventId(key: Slice, record: Slice): void {
  const table = key.byteAt(0);
  if (table === Table.timers || table === Table.expiries) record.setBytes(EVENT_ID_AT, newEventId());
}
