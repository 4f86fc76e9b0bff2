import { NO_BYTES, sliceOfLatin1 } from '../../base/bytes.js';
import { LIMITS, MIB, PAGE } from '../../base/limits.js';
import type { Slice } from '../../base/slices/slice.js';
import { type Key, type KeyRange, keyAfter, prefixEnd } from '../../storage/key-value.js';
import type { Cell } from '../cell.js';
import { serialKey, toKey } from '../encoding/keys.js';
import { pageToken, positionIn } from '../encoding/page-tokens.js';
import { decodeEntry, type StoredEntry } from '../encoding/records.js';
import { isVisible, type Liveness } from '../ttl/ttl.js';
import { elementRange } from '../windows/window-reads.js';
import { dueElements } from './due-elements.js';
import { judge, read } from './entries.js';
import { firstSequenceOf } from './lists.js';
import type { Entry, Operation, Range, Result } from './operation.js';

/** A page also ends after this much was examined, however little of it was live. */
export const EXAMINED = { entries: 2 * PAGE.entries, bytes: 8 * MIB } as const;

/** About what an entry adds to a response besides its value and map key. */
const ENTRY_OVERHEAD_BYTES = 32;

/** A generation, and the longest sub-key that a list has. */
const LIST_POSITION_BYTES = 20;

export function range(cell: Cell, operation: Operation, action: Range): Result {
  const { session, state, prefix } = cell;
  const thisRead = session.metadata.buildId + cell.key.text + (action.reverse ? '<' : '>');
  const maxPositionBytes =
    LIMITS.keyBytes - operation.key.length - operation.namespace.length + LIST_POSITION_BYTES;
  const position = positionIn(action.pageToken, thisRead, maxPositionBytes);
  if (!prefix) return { type: 'page', entries: [], count: 0, nextPageToken: NO_BYTES };
  const total = position === undefined ? countFromHeader(cell, prefix, operation, action) : undefined;
  if (total !== undefined) return { type: 'page', entries: [], count: total, nextPageToken: NO_BYTES };

  // A list's position includes its generation, since a list that starts anew numbers its elements anew.
  const origin = state.kind.type === 'list' ? cell.key.text : prefix;
  const keys = restOf(
    state.window ? elementRange(cell, operation, action) : keysToRead(cell, prefix, action),
    action.reverse,
    position === undefined ? undefined : origin + position,
  );
  const { fromTimeMs = -Infinity, toTimeMs = Infinity } = action;
  const maxCount = Math.min(action.limit || Infinity, action.countOnly ? Infinity : PAGE.entries);
  const met: [Slice, StoredEntry, Liveness][] = [];
  let count = 0;
  let pageBytes = 0;
  let examined = 0;
  let examinedBytes = 0;
  let nextPageToken = NO_BYTES;

  for (const [key, record] of session.kv.range(keys)) {
    const entry = decodeEntry(record, cell.header);
    const liveness = judge(cell, entry, operation);
    const isInBounds = entry.timestampMs >= fromTimeMs && entry.timestampMs < toTimeMs;
    const isSeen = isInBounds && isVisible(state, liveness);
    if (isSeen && !action.countOnly) {
      pageBytes += ENTRY_OVERHEAD_BYTES + key.length - prefix.length + entry.payload.length;
    }
    const isFull = count >= maxCount || (count > 0 && pageBytes > PAGE.bytes);
    if ((isSeen && isFull) || examined >= EXAMINED.entries || examinedBytes >= EXAMINED.bytes) {
      nextPageToken = pageToken(thisRead, key.slice(origin.length));
      break;
    }
    session.spend(record.length);
    examined++;
    examinedBytes += record.length;
    if (isSeen) count++;
    if (isInBounds && !action.countOnly) met.push([sliceOfLatin1(key, prefix.length), entry, liveness]);
  }

  const entries: Entry[] = [];
  for (const [sub, stored, liveness] of met) {
    const entry = read(cell, sub, stored, liveness, operation);
    if (entry) entries.push(entry);
  }
  return { type: 'page', entries, count, nextPageToken };
}

/** Counts a whole collection without reading its live elements. Returns undefined if the range has to be read. */
function countFromHeader(cell: Cell, prefix: Key, operation: Operation, action: Range): number | undefined {
  const { header, state } = cell;
  const bound = action.fromMapKey ?? action.toMapKey ?? action.fromTimeMs ?? action.toTimeMs;
  if (!header || !action.countOnly || bound !== undefined || state.isBeingTrimmed || state.window)
    return undefined;
  if (header.count > (action.limit || Infinity)) return undefined;
  const unseen = dueElements(cell, prefix, operation)?.filter(
    ([, entry]) => !isVisible(state, judge(cell, entry, operation)),
  );
  return unseen && header.count - unseen.length;
}

function keysToRead(cell: Cell, prefix: Key, { fromMapKey, toMapKey }: Range): KeyRange {
  let from = fromMapKey ? prefix + toKey(fromMapKey) : prefix;
  if (cell.header && cell.state.kind.type === 'list')
    from += serialKey(firstSequenceOf(cell.state, cell.header));
  return { from, to: toMapKey ? prefix + toKey(toMapKey) : prefixEnd(prefix) };
}

function restOf({ from, to }: KeyRange, reverse: boolean, resumeAt: Key | undefined): KeyRange {
  if (resumeAt !== undefined && reverse && resumeAt < to) return { from, to: keyAfter(resumeAt), reverse };
  return { from: resumeAt !== undefined && !reverse && resumeAt > from ? resumeAt : from, to, reverse };
}
