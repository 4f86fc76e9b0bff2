import type { Slice } from '../../base/slices/slice.js';
import type { Cell } from '../cell.js';
import { serialBytes } from '../encoding/keys.js';
import type { CollectionHeader } from '../encoding/records.js';
import { capOf, type State } from '../schema/descriptor.js';
import { freshStamp, isLate, isLateAnew } from '../ttl/ttl.js';
import { clear } from './clear.js';
import { remove } from './entries.js';
import { DONE, LATE, type Operation, type Outcome, type Result } from './operation.js';

/**
 * Returns the sequence number of the first element within the list's cap. The cap counts what was appended,
 * expired or not, so that it does not depend on when cleanup ran.
 */
export function firstSequenceOf(state: State, { appended }: Pick<CollectionHeader, 'appended'>): number {
  return Math.max(0, appended - capOf(state));
}

export function append(cell: Cell, operation: Operation, values: readonly Slice[]): Result {
  if (values.length === 0) return DONE;
  const { state } = cell;
  const stamp = freshStamp(cell, operation);
  if (isLate(cell, stamp)) return LATE;

  const header = cell.openHeader();
  const oldFirst = firstSequenceOf(state, header);
  const oldEnd = header.appended;
  header.appended += values.length;
  const first = firstSequenceOf(state, header);
  values.forEach((value, index) => {
    if (oldEnd + index >= first) cell.store(serialBytes(oldEnd + index), undefined, stamp, value);
  });
  for (let sequence = oldFirst; sequence < Math.min(first, oldEnd); sequence++) {
    remove(cell, serialBytes(sequence), operation);
  }
  return DONE;
}

export function replace(cell: Cell, operation: Operation, values: readonly Slice[]): Outcome {
  if (values.length > 0 && isLateAnew(cell, operation)) return LATE;
  return clear(cell, operation, (emptied) => append(emptied, operation, values));
}
