import { sliceOfLatin1 } from '../../base/bytes.js';
import { PAGE } from '../../base/limits.js';
import { firstPairs, type Key, keyAfter, prefixEnd, withPrefix } from '../../storage/key-value.js';
import { Cell, POINT } from '../cell.js';
import { decodeEntry } from '../encoding/records.js';
import { isCollection } from '../schema/descriptor.js';
import { timeOfOperation } from '../ttl/ttl.js';
import { dueElements } from './due-elements.js';
import { judge, remove } from './entries.js';
import { DONE, type Operation, type Outcome, type Result } from './operation.js';

/** A larger collection is abandoned, and reclaimed in the background. */
const MAX_ELEMENTS_REMOVED_AT_ONCE = 32;
const SLICE_ELEMENTS = 1024;

/** Does the rest of an operation that starts with a clear. */
type AfterClear = (emptied: Cell) => Result;

export function clear(cell: Cell, operation: Operation, then: AfterClear = () => DONE): Outcome {
  if (!isCollection(cell.state)) return remove(cell, POINT, operation);
  const { header, prefix, session } = cell;
  if (!header || !prefix) return then(cell);

  if (header.count <= MAX_ELEMENTS_REMOVED_AT_ONCE) {
    for (const [key, record] of [...session.kv.range(withPrefix(prefix))]) {
      session.spend(record.length);
      remove(cell, sliceOfLatin1(key, prefix.length), operation, decodeEntry(record, header));
    }
    return then(cell);
  }
  // An element that has expired still owes its event.
  const due = cell.state.notifyOnExpiry ? dueElements(cell, prefix, operation) : [];
  if (!due) return clearInSlices(cell, prefix, prefix, operation, then);
  for (const [sub, entry] of due) if (judge(cell, entry, operation) !== 'live') cell.expire(sub, entry);
  cell.abandon();
  return then(cell);
}

/** Expires the elements that are due, from `from` on, and then abandons the rest. */
function clearInSlices(
  { session, state, key }: Cell,
  prefix: Key,
  from: Key,
  operation: Operation,
  then: AfterClear,
): Outcome {
  const resume = (): Outcome => {
    const cell = new Cell(session, state, key);
    const pairs = firstPairs(session.kv, { from, to: prefixEnd(prefix) }, SLICE_ELEMENTS, PAGE.bytes);
    for (const [dataKey, record] of pairs) {
      const entry = decodeEntry(record, cell.header);
      session.spend(record.length);
      if (judge(cell, entry, operation) !== 'live') cell.expire(sliceOfLatin1(dataKey, prefix.length), entry);
    }
    const last = pairs.at(-1);
    if (last) return clearInSlices(cell, prefix, keyAfter(last[0]), operation, then);
    cell.abandon();
    return then(cell);
  };
  const isCleanup = timeOfOperation(session, state, operation.eventTimeMs) <= session.clockOf(state);
  return { type: 'unfinished', isCleanup, resume };
}
