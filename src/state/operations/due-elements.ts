import { PAGE } from '../../base/limits.js';
import type { Slice } from '../../base/slices/slice.js';
import type { Key } from '../../storage/key-value.js';
import type { Cell } from '../cell.js';
import { bucketOf, dataKeyOf, timeOf } from '../encoding/keys.js';
import type { StoredEntry } from '../encoding/records.js';
import { bucketRange, dueThroughMs, mayBeDue } from '../ttl/expiry-index.js';
import { timeOfOperation } from '../ttl/ttl.js';
import type { Operation } from './operation.js';

/** Reading this many elements costs less than searching the index does. */
const FEW_ELEMENTS = 16;

/**
 * Returns the elements of a collection that may not be live for the operation, with their sub-keys. It reads the
 * shard's due index records, which are usually few. If they outnumber a page or the collection's elements, it
 * returns undefined, and the caller has to look at the elements themselves.
 */
export function dueElements(
  cell: Cell,
  prefix: Key,
  operation: Operation,
): [Slice, StoredEntry][] | undefined {
  const { session, state } = cell;
  const timeMs = Math.max(session.clockOf(state), timeOfOperation(session, state, operation.eventTimeMs));
  const count = cell.header?.count ?? 0;
  const workLimit = session.work + Math.min(count, PAGE.entries);
  const elements: [Slice, StoredEntry][] = [];
  for (const bucket of [bucketOf(cell.key, false), bucketOf(cell.key, true)]) {
    if (!mayBeDue(session, state, bucket, timeMs)) continue;
    if (count <= FEW_ELEMENTS) return undefined;
    for (const [indexKey] of session.kv.range(bucketRange(session, state, bucket))) {
      if (timeOf(indexKey) > dueThroughMs(state, bucket, timeMs)) break;
      if (session.work >= workLimit) return undefined;
      const dataKey = dataKeyOf(indexKey);
      if (dataKey.text.startsWith(prefix)) {
        const sub = dataKey.bytes.from(prefix.length);
        elements.push([sub, cell.load(sub) as StoredEntry]);
      } else session.spend();
    }
  }
  return elements;
}
