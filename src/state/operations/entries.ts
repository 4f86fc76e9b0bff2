// Operations on single entries: values, map entries and accumulators.

import { EbbError } from '../../base/errors.js';
import type { Slice } from '../../base/slices/slice.js';
import type { Cell } from '../cell.js';
import { contentOf, fold, type NumericKind, notAfter } from '../encoding/accumulators.js';
import type { Stamp, StoredEntry } from '../encoding/records.js';
import type { State } from '../schema/descriptor.js';
import {
  deadlineOf,
  freshStamp,
  isLate,
  isVisible,
  type Liveness,
  livenessOf,
  renewedStamp,
  stampAfterRead,
  stampAfterWrite,
  timeOfOperation,
} from '../ttl/ttl.js';
import {
  ABSENT,
  DONE,
  type Entry,
  EXISTS,
  LATE,
  type Operation,
  type Put,
  type Result,
} from './operation.js';

/** Returns an entry as clients see it, read as of `timeMs`. */
export function present(state: State, sub: Slice, stamp: Stamp, payload: Slice, timeMs: number): Entry {
  const deadlineMs = deadlineOf(state, stamp);
  return {
    content: contentOf(state.kind, payload, timeMs),
    mapKey: state.kind.type === 'map' ? sub : undefined,
    timestampMs: stamp.timestampMs,
    expiresAtMs: deadlineMs === Infinity ? undefined : deadlineMs,
  };
}

/**
 * Applies a read's side effects to an entry: unless the read is a peek, it removes an expired entry, and may
 * renew a live one. Returns the entry if the reader may see it.
 */
export function read(
  cell: Cell,
  sub: Slice,
  entry: StoredEntry,
  liveness: Liveness,
  operation: Operation,
): Entry | undefined {
  const { session, state } = cell;
  const isSeen = isVisible(state, liveness);
  let stamp: Stamp = entry;
  if (!operation.peek && !session.isReadOnly) {
    if (liveness === 'expired' && (isSeen || session.hasRoomForCleanup)) cell.expire(sub, entry);
    if (liveness === 'live') stamp = stampAfterRead(cell, operation, entry);
    restamp(cell, sub, entry, stamp);
  }
  if (!isSeen) return undefined;
  return present(
    state,
    sub,
    stamp,
    entry.payload.copy(),
    timeOfOperation(session, state, operation.eventTimeMs),
  );
}

export function get(cell: Cell, sub: Slice, operation: Operation): Result {
  const stored = cell.load(sub);
  const entry = stored && read(cell, sub, stored, judge(cell, stored, operation), operation);
  return entry ? { type: 'entry', entry } : DONE;
}

export function put(cell: Cell, sub: Slice, operation: Operation, { value, ifAbsent, ifNewer }: Put): Result {
  const { session, state } = cell;
  const stored = cell.load(sub);
  if (stored && judge(cell, stored, operation) === 'live') {
    const isNewer = stored.timestampMs > timeOfOperation(session, state, operation.eventTimeMs);
    if (ifAbsent || (ifNewer && isNewer)) return EXISTS;
    cell.store(sub, stored, stampAfterWrite(cell, operation, stored), value);
    return DONE;
  }
  const stamp = freshStamp(cell, operation);
  if (isLate(cell, stamp)) return LATE;
  if (stored) cell.reportExpiry(sub, stored);
  cell.store(sub, stored, stamp, value);
  return DONE;
}

export function add(
  cell: Cell,
  sub: Slice,
  kind: NumericKind,
  operation: Operation,
  term: bigint | number,
): Result {
  const { session, state } = cell;
  const stored = cell.load(sub);
  const liveness = stored && judge(cell, stored, operation);
  const continued = liveness && isVisible(state, liveness) ? stored : undefined;
  const timeMs = timeOfOperation(session, state, operation.eventTimeMs);
  let old = continued?.payload;
  // Processing time has no late terms. A sum from the future was written during a clock's wrong jump ahead.
  if (old && state.timeDomain === 'processing') old = notAfter(kind, old, timeMs);
  const payload = fold(kind, old, term, timeMs);

  const live = liveness === 'live' ? stored : undefined;
  const stamp = live ? stampAfterWrite(cell, operation, live) : freshStamp(cell, operation, continued);
  if (!live && isLate(cell, stamp)) return LATE;
  if (stored && !continued) cell.reportExpiry(sub, stored);
  cell.store(sub, stored, stamp, payload);
  return { type: 'entry', entry: present(state, sub, stamp, payload, timeMs) };
}

export function touch(cell: Cell, sub: Slice, operation: Operation): Result {
  const stored = cell.load(sub);
  if (!stored || judge(cell, stored, operation) !== 'live') return ABSENT;
  restamp(cell, sub, stored, renewedStamp(cell, operation, stored));
  return DONE;
}

function restamp(cell: Cell, sub: Slice, entry: StoredEntry, stamp: Stamp): void {
  if (stamp === entry) return;
  if (stamp.renewedMs === undefined) cell.store(sub, entry, stamp, entry.payload);
  else cell.renewWhole(stamp.renewedMs);
}

export function expect(cell: Cell, sub: Slice, operation: Operation, value: Slice | undefined): Result {
  const stored = cell.load(sub);
  const actual = stored && judge(cell, stored, operation) === 'live' ? stored.payload : undefined;
  if (actual && value ? actual.equals(value) : actual === value) return DONE;
  const found = !actual ? 'is absent' : value ? 'holds another value' : 'exists';
  throw new EbbError('EXPECTATION_FAILED', `The entry ${found}. Read it again before you retry.`);
}

/** Removes an entry. If the operation finds it expired, the removal counts as an expiry, with its event. */
export function remove(cell: Cell, sub: Slice, operation: Operation, entry = cell.load(sub)): Result {
  if (!entry) return DONE;
  if (judge(cell, entry, operation) === 'live') cell.remove(sub, entry);
  else cell.expire(sub, entry);
  return DONE;
}

export function judge(cell: Cell, entry: Stamp, operation: Operation): Liveness {
  return livenessOf(cell.session, cell.state, entry, operation.eventTimeMs);
}
