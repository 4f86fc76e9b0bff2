import { invalidOperation, toEbbError } from '../../base/errors.js';
import type { Operation, Result } from '../../state/operations/operation.js';
import type { Session } from '../../state/session.js';
import { moveEventClock } from '../../state/timers/watermarks.js';
import type { Store } from '../store.js';
import { apply } from './apply.js';
import { isStateAction } from './check-operation.js';
import { OperationSlice } from './operation-slice.js';

/**
 * Runs the next operations, each of which succeeds or fails alone, and commits them together.
 * Throws only before it has taken any.
 */
export async function runPipeline(store: Store, operations: Iterator<Operation>): Promise<OperationSlice> {
  store.closed.throwIfAborted();
  const release = store.isClaimed ? undefined : await store.takeTurn();
  const run = new OperationSlice(operations);
  const fill = (session: Session): void => {
    for (let operation = run.take(); operation; operation = run.take()) {
      const writesBefore = session.kv.writeCount;
      const result = applyAlone(store, session, operation);
      run.add(result);
      run.work = session.work;
      // Only a fault of ours or of the disk fails half-way, and then none of the run may be kept.
      if (result.type === 'failure' && session.kv.writeCount !== writesBefore) throw result.error;
    }
  };
  try {
    if (store.isClaimed) store.peek(fill);
    else store.transact(fill);
    run.durable = store.durable();
  } catch (thrown) {
    run.fail(toEbbError(thrown));
  } finally {
    release?.();
  }
  return run;
}

function applyAlone(store: Store, session: Session, operation: Operation): Result {
  const { action } = operation;
  try {
    if (action.type === 'setPosition') {
      throw invalidOperation('setPosition must commit with the state that it covers. Use Execute or Own.');
    }
    const result = apply(store, session, operation);
    // Each operation counts as a commit, and one that removes a timer may let the event clock go on.
    if (!session.isReadOnly && !isStateAction(action)) moveEventClock(session);
    return result;
  } catch (thrown) {
    return { type: 'failure', error: toEbbError(thrown) };
  }
}
