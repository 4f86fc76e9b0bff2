import { type Key, withPrefix } from '../../storage/key-value.js';
import { type Cell, POINT } from '../cell.js';
import { bucketOf, dataKeyOf, timeOf } from '../encoding/keys.js';
import { decodeEntry } from '../encoding/records.js';
import { isCollection } from '../schema/descriptor.js';
import { bucketRange, dueThroughMs, mayBeDue } from '../ttl/expiry-index.js';
import { timeOfOperation } from '../ttl/ttl.js';
import { judge, remove } from './entries.js';
import { DONE, type Operation, type Result } from './operation.js';

/** A larger collection is abandoned, and reclaimed in the background. */
const MAX_ELEMENTS_REMOVED_AT_ONCE = 32;

export function clear(cell: Cell, operation: Operation): Result {
  if (!isCollection(cell.state)) return remove(cell, POINT, operation);
  const { header, prefix, session } = cell;
  if (!header || !prefix) return DONE;

  if (header.count <= MAX_ELEMENTS_REMOVED_AT_ONCE) {
    for (const [key, record] of [...session.kv.range(withPrefix(prefix))]) {
      session.spend(record.length);
      remove(cell, key.slice(prefix.length), operation, decodeEntry(record));
    }
    return DONE;
  }
  if (cell.state.notifyOnExpiry) {
    for (const sub of possiblyExpired(cell, prefix, operation)) {
      const entry = cell.load(sub);
      if (entry && judge(cell, entry, operation) !== 'live') cell.expire(sub, entry);
    }
  }
  cell.abandon();
  return DONE;
}

/**
 * Returns the sub-keys of the elements that may have expired. It reads the shard's due index records, which
 * are usually far fewer than the collection's elements. If they are not, it returns every element.
 */
function possiblyExpired(cell: Cell, prefix: Key, operation: Operation): Key[] {
  const { session, state } = cell;
  const timeMs = Math.max(session.clockOf(state), timeOfOperation(session, state, operation.eventTimeMs));
  const workLimit = session.work + (cell.header?.count ?? 0);
  const dataKeys: Key[] = [];
  for (const bucket of [bucketOf(prefix, false), bucketOf(prefix, true)]) {
    if (!mayBeDue(session, state, bucket, timeMs)) continue;
    for (const [indexKey] of session.kv.range(bucketRange(session, state, bucket))) {
      if (timeOf(indexKey) > dueThroughMs(state, bucket, timeMs) || session.work >= workLimit) break;
      session.spend();
      dataKeys.push(dataKeyOf(indexKey));
    }
  }
  const candidates =
    session.work < workLimit ? dataKeys : Array.from(session.kv.range(withPrefix(prefix)), ([key]) => key);
  return candidates.filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length));
}
