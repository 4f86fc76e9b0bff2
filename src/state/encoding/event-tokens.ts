// A token is an event's id followed by the key of its record. The key alone could name a later event.

import { randomBytes } from 'node:crypto';
import { invalidOperation } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import { Slice } from '../../base/slices/slice.js';
import { type Key, TABLE_PREFIX_BYTES } from '../../storage/key-value.js';
import { SERIAL_BYTES, Table, toBytes, writeSerial } from './keys.js';
import { eventIdOf } from './records.js';

// Random for each process and never read from a store, so no rollback or restore can cause an id's reuse.
const processId = Slice.of(randomBytes(8));
let idsGiven = 0;

const ID_BYTES = processId.length + SERIAL_BYTES;
const MAX_KEY_BYTES = LIMITS.keyBytes * 1.2;

export function newEventId(): Slice {
  const id = Slice.allocate(ID_BYTES);
  id.setBytes(0, processId);
  writeSerial(id, processId.length, idsGiven++);
  return id;
}

export function tokenFor(key: Key, record: Slice): Buffer {
  return toBytes(eventIdOf(record) + key);
}

export function parseToken(token: Slice): { id: Key; key: Key } {
  const table = token.length > ID_BYTES ? token.byteAt(ID_BYTES) : undefined;
  const keyBytes = token.length - ID_BYTES;
  if (
    (table !== Table.timers && table !== Table.expiries) ||
    keyBytes <= TABLE_PREFIX_BYTES ||
    keyBytes > MAX_KEY_BYTES
  ) {
    throw invalidOperation(
      "That is not an event's token. Acknowledge tokens exactly as PollEvents gave them.",
    );
  }
  const text = token.latin1();
  return { id: text.slice(0, ID_BYTES), key: text.slice(ID_BYTES) };
}
