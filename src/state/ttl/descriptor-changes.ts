// Passes over all of a state's entries, for changes of its descriptor. Each call does one slice of the work, and
// returns the key to resume at, or undefined once the state is done.
import type { Key } from '../../storage/key-value.js';
import { Cell } from '../cell.js';
import { type Step, sizeOfStep, walk } from '../operations/walk.js';
import type { State } from '../schema/descriptor.js';
import type { Session } from '../session.js';

export type Pass = (session: Session, state: State, resumeAt: Key, workLimit: number) => Key | undefined;

/** Removes the elements beyond a cap that was lowered, so that raising it again cannot bring them back. */
export const trim: Pass = (session, state, resumeAt, workLimit) => {
  const { steps, nextKey } = nextSteps(session, state, resumeAt, workLimit);
  for (const step of steps) {
    if (step.type === 'trimmed') new Cell(session, state, step.cell).remove(step.sub, step.entry);
  }
  if (nextKey === undefined) session.setState({ ...state, isBeingTrimmed: false });
  return nextKey;
};

/** Indexes the entries that were written with no TTL. It must be complete before the state gets one. */
export const indexAll: Pass = (session, state, resumeAt, workLimit) => {
  const { steps, nextKey } = nextSteps(session, state, resumeAt, workLimit);
  for (const step of steps) {
    if (step.type === 'entry' && step.entry.indexedAtMs === undefined)
      new Cell(session, state, step.cell).reindex(step.sub, step.entry);
  }
  return nextKey;
};

function nextSteps(
  session: Session,
  state: State,
  resumeAt: Key,
  workLimit: number,
): { steps: Step[]; nextKey?: Key } {
  const steps: Step[] = [];
  for (const step of walk(session.kv, state, resumeAt)) {
    if (session.work >= workLimit) return { steps, nextKey: step.key };
    session.spend(sizeOfStep(step));
    steps.push(step);
  }
  return { steps };
}
