import type { Key } from '../../storage/key-value.js';
import { Cell } from '../cell.js';
import { type Step, sizeOfStep, walk } from '../operations/walk.js';
import type { State } from '../schema/descriptor.js';
import type { Session } from '../session.js';

/**
 * Removes elements beyond a cap that was lowered, so that raising it again cannot bring them back. Returns
 * the key to resume at, or undefined once the state is done.
 */
export function trim(session: Session, state: State, resumeAt: Key, workLimit: number): Key | undefined {
  const steps: Step[] = [];
  let nextKey: Key | undefined;
  for (const step of walk(session.kv, state, resumeAt)) {
    if (session.work >= workLimit) {
      nextKey = step.key;
      break;
    }
    session.spend(sizeOfStep(step));
    steps.push(step);
  }
  for (const step of steps) {
    if (step.type === 'trimmed') new Cell(session, state, step.cell).remove(step.sub, step.entry);
  }
  if (nextKey === undefined) session.setState({ ...state, isBeingTrimmed: false });
  return nextKey;
}
