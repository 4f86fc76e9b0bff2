// A token is an event's id followed by the key of its record. The key alone could name a later event.
import { randomBytes } from 'node:crypto';
import { invalidOperation } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import { type Key, TABLE_PREFIX_BYTES } from '../../storage/key-value.js';
import { serialKey, Table, toBytes, toKey } from './keys.js';
import { eventIdOf } from './records.js';

// Random for each process and never read from a store, so no rollback or restore can cause an id's reuse.
const processId = toKey(randomBytes(8));
let idsGiven = 0;

const ID_BYTES = processId.length + serialKey(0).length;
const MAX_KEY_BYTES = LIMITS.keyBytes * 1.2;

export function newEventId(): Key {
  return processId + serialKey(idsGiven++);
}

export function tokenFor(key: Key, record: Buffer): Buffer {
  return toBytes(eventIdOf(record) + key);
}

export function parseToken(token: Buffer): { id: Key; key: Key } {
  const table = token[ID_BYTES];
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
  return { id: token.toString('latin1', 0, ID_BYTES), key: token.toString('latin1', ID_BYTES) };
}
