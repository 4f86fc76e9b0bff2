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
  return slice.answeredBy(await runShared(store, (transaction) => filling(slice, transaction)));
}

function filling(slice: OperationSlice, transaction: Transaction): () => Result[] | undefined {
  const { session } = transaction;
  let long: Operation | undefined;
  return () => {
    for (let operation = long ?? slice.take(); operation; operation = slice.take()) {
      const writesBefore = session.kv.writeCount;
      const result = applyAlone(transaction, operation);
      if (!result) {
        long = operation;
        return undefined;
      }
      slice.add(result);
      slice.work = session.work;
      // After a failure half-way, such as of the disk, none of the slice may be kept.
      if (result.type === 'failure' && (long || session.kv.writeCount !== writesBefore)) throw result.error;
      // The slice may be partly committed now, so no later failure may refuse it.
      if (long) break;
    }
    return slice.results;
  };
}

function applyAlone(transaction: Transaction, operation: Operation): Result | undefined {
  const { session } = transaction;
  const { action } = operation;
  try {
    if (action.type === 'setPosition') {
      throw invalidOperation('setPosition must commit with the state that it covers. Use Execute or Own.');
    }
    const result = transaction.apply(operation, true);
    // Each operation counts as a commit, and removing a timer may let the event clock advance.
    if (!session.isReadOnly && !isStateAction(action)) moveEventClock(session);
    return result;
  } catch (thrown) {
    return { type: 'failure', error: toEbbError(thrown) };
  }
}
