// Dropped states and cleared collections vanish at once, and their keys are removed here, later.
import {
  firstPairs,
  HashedKey,
  type Key,
  type Pair,
  prefixEnd,
  TABLE_PREFIX_BYTES,
  withPrefix,
} from '../../storage/key-value.js';
import { BUCKETS, SHARDS, Table, tablePrefix, toBytes, toKey } from '../encoding/keys.js';
import { decodeEntry } from '../encoding/records.js';
import type { State } from '../schema/descriptor.js';
import type { Session } from '../session.js';
import { removeFromIndex } from './expiry-index.js';

const GARBAGE = tablePrefix(Table.garbage, 0, 0);

export function garbageKey(prefix: Key): Key {
  return GARBAGE + prefix;
}

/**
 * Marks all keys with the prefix as garbage. The prefix is a whole table prefix, or that of one generation of
 * a collection. The garbage record's value is the key at which `reclaim` resumes.
 */
export function discard(session: Session, prefix: Key): void {
  session.kv.put(garbageKey(prefix), toBytes(prefix), true);
  session.changeCounters().garbage++;
}

export function discardState(session: Session, state: State): void {
  for (let shard = 0; shard < SHARDS; shard++) discard(session, tablePrefix(Table.data, state.id, shard));
  for (let bucket = 0; bucket < BUCKETS; bucket++)
    discard(session, tablePrefix(Table.index, state.id, bucket));
  for (const table of [Table.expiries, Table.expiriesByKey])
    discard(session, tablePrefix(table, state.id, 0));
  session.forgetState(state);
}

/** Removes garbage until the session's work reaches the limit. Returns true if none is left. */
export function reclaim(session: Session, workLimit: number): boolean {
  while (session.metadata.counters.garbage > 0 && session.work < workLimit) {
    const [first] = firstPairs(session.kv, withPrefix(GARBAGE), 1);
    if (!first) throw new Error('garbage is counted but not recorded');
    const prefix = first[0].slice(TABLE_PREFIX_BYTES);
    const nextKey = removeFrom(session, prefix, toKey(first[1]), workLimit);
    if (nextKey === undefined) {
      session.kv.delete(first[0]);
      session.changeCounters().garbage--;
    } else session.kv.put(first[0], toBytes(nextKey));
  }
  return session.metadata.counters.garbage === 0;
}

function removeFrom(session: Session, prefix: Key, from: Key, workLimit: number): Key | undefined {
  const doomed: Pair[] = [];
  let nextKey: Key | undefined;
  for (const [key, record] of session.kv.range({ from, to: prefixEnd(prefix) })) {
    if (session.work >= workLimit) {
      nextKey = key;
      break;
    }
    session.spend(record.length);
    doomed.push([key, record]);
  }
  session.spend();
  for (const [key, record] of doomed) {
    session.kv.delete(key);
    if (prefix.length > TABLE_PREFIX_BYTES) removeFromIndex(session, HashedKey.of(key), decodeEntry(record));
  }
  return nextKey;
}
