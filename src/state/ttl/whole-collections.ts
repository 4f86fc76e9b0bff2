// A list or map that expires whole has one renewal time, in its header, which stands in for each entry's timestamp.
import type { Cell } from '../cell.js';
import { clear } from '../operations/clear.js';
import { ABSENT, DONE, LATE, type Operation, type Outcome, type Result } from '../operations/operation.js';
import { isLateAnew, livenessOf, timeOfOperation } from './ttl.js';

export function touchWhole(cell: Cell, operation: Operation): Result {
  if (!isWholeLive(cell, operation)) return ABSENT;
  cell.renewWhole(timeOfOperation(cell.session, cell.state, operation.eventTimeMs));
  return DONE;
}

function isWholeLive({ session, state, header }: Cell, operation: Operation): boolean {
  if (header?.renewedMs === undefined) return false;
  const stamp = { timestampMs: header.renewedMs, ownTtlMs: undefined };
  return livenessOf(session, state, stamp, operation.eventTimeMs) === 'live';
}

/** Runs a write, but first ends a collection that is not live, since the write's renewal would bring its entries back. */
export function writeWhole(cell: Cell, operation: Operation, write: (cell: Cell) => Result): Outcome {
  if (!cell.header || isWholeLive(cell, operation)) return write(cell);
  return isLateAnew(cell, operation) ? LATE : clear(cell, operation, write);
}
