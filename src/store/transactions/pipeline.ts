import { invalidOperation, toEbbError } from '../../base/errors.js';
import type { Operation, Result } from '../../state/operations/operation.js';
import { moveEventClock } from '../../state/timers/watermarks.js';
import type { Store } from '../store.js';
import { isStateAction } from './check-operation.js';
import type { SliceAnswer } from './operation-slice.js';
import { OperationSlice } from './operation-slice.js';
import { runShared } from './shared-access.js';
import type { Transaction } from './transaction.js';

/**
 * Runs one slice of operations, each of which succeeds or fails alone, and commits them together. It rejects
 * only before it has taken an operation from the iterator.
 */
export async function runPipeline(store: Store, operations: Iterator<Operation>): Promise<SliceAnswer> {
  const slice = new OperationSlice(operations);
  return slice.answeredBy(await runShared(store, (transaction) => () => fill(slice, transaction)));
}

function fill(slice: OperationSlice, transaction: Transaction): Result[] {
  const { session } = transaction;
  for (let operation = slice.take(); operation; operation = slice.take()) {
    const writesBefore = session.kv.writeCount;
    const result = applyAlone(transaction, operation);
    slice.add(result);
    slice.work = session.work;
    // Only a bug or a disk fault makes an operation fail after a write, and then the whole slice is rolled
    // back.
    if (result.type === 'failure' && session.kv.writeCount !== writesBefore) throw result.error;
  }
  return slice.results;
}

function applyAlone(transaction: Transaction, operation: Operation): Result {
  const { session } = transaction;
  const { action } = operation;
  try {
    if (action.type === 'setPosition') {
      throw invalidOperation('setPosition must commit with the state that it covers. Use Execute or Own.');
    }
    const result = transaction.apply(operation);
    // Each operation counts as a commit, and removing a timer may let the event clock advance.
    if (!session.isReadOnly && !isStateAction(action)) moveEventClock(session);
    return result;
  } catch (thrown) {
    return { type: 'failure', error: toEbbError(thrown) };
  }
}
